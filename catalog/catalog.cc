#include "catalog/catalog.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "catalog/codec.h"

namespace seam {
namespace {

std::string MonthKey(const TableName& table, Month month) { return absl::StrCat(table, " ", MonthName(month)); }

}  // namespace

absl::StatusOr<std::unique_ptr<Catalog>> Catalog::Open(std::unique_ptr<Store> store) {
  ABSL_ASSIGN_OR_RETURN(const int64_t version, store->Version());
  ABSL_ASSIGN_OR_RETURN(const std::vector<Record> records, store->List(Collection::kLayouts, ""));
  Snapshot::Layouts layouts;
  for (const Record& record : records) {
    ABSL_ASSIGN_OR_RETURN(Layout layout, DecodeLayout(record.value), _.SetPrepend() << record.key << ": ");
    const TableName name = layout.name;
    layouts[name] = std::make_shared<const Layout>(std::move(layout));
  }
  return std::unique_ptr<Catalog>(new Catalog(std::move(store), version, std::move(layouts)));
}

Catalog::Catalog(std::unique_ptr<Store> store, int64_t version, Snapshot::Layouts layouts)
    : store_(std::move(store)), version_(version), snapshot_(std::make_shared<Snapshot>(version, std::move(layouts))) {}

std::shared_ptr<const Snapshot> Catalog::snapshot() const {
  const std::scoped_lock lock(snapshot_mutex_);
  return snapshot_;
}

absl::StatusOr<int64_t> Catalog::Commit(Change change) {
  const std::scoped_lock committing(commit_mutex_);
  std::vector<Write> writes = std::move(change.journal);
  if (change.layout) {
    change.layout->version = version_ + 1;
    ABSL_ASSIGN_OR_RETURN(std::string encoded, EncodeLayout(*change.layout));
    writes.push_back({Collection::kLayouts, change.table.ToString(), std::move(encoded)});
  } else if (change.unenrol) {
    writes.push_back({Collection::kLayouts, change.table.ToString(), std::nullopt});
  }
  if (change.renamed_from) writes.push_back({Collection::kLayouts, change.renamed_from->ToString(), std::nullopt});
  for (const auto& [month, manifest] : change.manifests) {
    if (change.renamed_from) writes.emplace_back(Collection::kManifests, MonthKey(*change.renamed_from, month));
    Write& write = writes.emplace_back(Collection::kManifests, MonthKey(change.table, month));
    if (manifest) {
      ABSL_ASSIGN_OR_RETURN(write.value, EncodeManifest(*manifest));
    }
  }
  ABSL_RETURN_IF_ERROR(store_->Commit(version_, writes));
  ++version_;
  if (!change.layout && !change.unenrol) return version_;

  Snapshot::Layouts layouts = snapshot()->layouts();
  layouts.erase(change.table);
  if (change.renamed_from) layouts.erase(*change.renamed_from);
  if (change.layout) layouts[change.table] = std::make_shared<const Layout>(*std::move(change.layout));
  std::shared_ptr<const Snapshot> next = std::make_shared<Snapshot>(version_, std::move(layouts));
  const std::scoped_lock publishing(snapshot_mutex_);
  snapshot_.swap(next);
  return version_;
}

absl::StatusOr<Manifest> Catalog::ManifestOf(const TableName& table, Month month) const {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Record> records,
                        store_->List(Collection::kManifests, MonthKey(table, month)));
  if (records.empty()) return Manifest();
  return DecodeManifest(records.front().value);
}

absl::StatusOr<std::vector<Record>> Catalog::ReadJournal(Collection collection, std::string_view prefix) const {
  return store_->List(collection, prefix);
}

}  // namespace seam
