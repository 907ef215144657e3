#include "catalog/model/snapshot.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "catalog/base/word_set.h"

namespace seam {
namespace {

const Layout* Lookup(const std::map<TableName, const Layout*>& index, const TableName& name) {
  const auto found = index.find(name);
  return found == index.end() ? nullptr : found->second;
}

}  // namespace

Snapshot::Snapshot(int64_t version, Layouts layouts) : version_(version), layouts_(std::move(layouts)) {
  for (const auto& [name, layout] : layouts_) {
    key_words_.insert(KeyWord(name.table));
    for (const TableName& view : layout->views) {
      key_words_.insert(KeyWord(view.table));
      if (!views_.contains(view) || layout->NeedsRewrite()) views_[view] = layout.get();
    }
    std::vector<TableName> owned = layout->OtherTables();
    owned.insert(owned.end(), layout->epochs.begin(), layout->epochs.end());
    if (layout->live_table) owned.push_back(*layout->live_table);
    for (const TableName& table : owned) {
      key_words_.insert(KeyWord(table.table));
      owners_[table] = layout.get();
    }
  }
}

const Layout* Snapshot::Find(const TableName& table) const {
  const auto found = layouts_.find(table);
  return found == layouts_.end() ? nullptr : found->second.get();
}

bool IsScratchTable(const TableName& table) {
  return table.table.starts_with("seam_stage_") || table.table.starts_with("seam_scratch_");
}

bool Snapshot::IsSeamsOwn(const TableName& table) const {
  if (IsScratchTable(table) || FindOwner(table) != nullptr) return true;
  const Layout* layout = Find({table.database, std::string(absl::StripSuffix(table.table, "_all"))});
  return layout != nullptr && layout->AllView() == table && layout->NeedsAllView() && !layout->view_name_is_taken;
}

const Layout* Snapshot::FindBehindView(const TableName& view) const { return Lookup(views_, view); }

const Layout* Snapshot::FindOwner(const TableName& tier_table) const { return Lookup(owners_, tier_table); }

const TableName& Snapshot::StoredName(const TableName& table) const {
  const Layout* layout = Find(table);
  return layout == nullptr ? table : layout->StoredName();
}

const TableName& Snapshot::RootOf(const TableName& table) const {
  const Layout* owner = FindOwner(table);
  if (owner == nullptr) return table;
  const Layout* next = FindOwner(owner->name);
  return next == nullptr ? owner->name : next->name;
}

absl::StatusOr<std::vector<const Layout*>> Snapshot::MembersOf(const Layout& root) const {
  std::vector<const Layout*> members = {&root};
  for (const TableName& name : root.later_members) {
    if (members.emplace_back(Find(name)) != nullptr) continue;
    return absl::FailedPreconditionError(absl::StrCat("the catalog lacks ", name, ", which holds some rows of ",
                                                      root.name, ". Run ALTER TABLE ", root.name,
                                                      " SET PARTITION POLICY"));
  }
  return members;
}

}  // namespace seam
