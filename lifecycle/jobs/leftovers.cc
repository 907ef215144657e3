#include "lifecycle/jobs/leftovers.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_split.h"
#include "lifecycle/jobs/plan_json.h"

namespace seam {
namespace {

// A table that drops an hour every hour would otherwise grow its record for ever. Those that sort last are kept.
constexpr size_t kMostPerTable = 20'000;

// The space ends the key, so that a lookup by prefix finds this table alone.
std::string KeyOf(const TableName& table) { return absl::StrCat(table, " "); }

}  // namespace

absl::StatusOr<std::unique_ptr<Leftovers>> Leftovers::Open(Catalog& catalog) {
  std::unique_ptr<Leftovers> leftovers(new Leftovers(catalog));
  ABSL_RETURN_IF_ERROR(catalog.Follow(Collection::kLeftovers, [self = leftovers.get()](const Write& write) {
    const std::pair<std::string, std::string> name = absl::StrSplit(write.key.substr(0, write.key.size() - 1), '.');
    const std::scoped_lock lock(self->mutex_);
    self->tables_.erase({name.first, name.second});
    if (write.value) self->tables_.insert({name.first, name.second});
    return absl::OkStatus();
  }));
  return leftovers;
}

bool Leftovers::MayConcern(const WordSet& words) const {
  if (!words.MayMention("insert")) return false;
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(tables_, [&words](const TableName& table) { return words.MayMention(table.table); });
}

bool Leftovers::Has(const TableName& table) const {
  const std::scoped_lock lock(mutex_);
  return tables_.contains(table);
}

absl::StatusOr<Locations> Leftovers::Of(const TableName& table) const {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Record> records, catalog_.ReadJournal(Collection::kLeftovers, KeyOf(table)));
  return records.empty() ? Locations() : FromJson<Locations>(records.front().value);
}

absl::Status Leftovers::Replace(const TableName& table, Locations leftovers) {
  if (leftovers.empty() && !Has(table)) return absl::OkStatus();
  while (leftovers.size() > kMostPerTable) leftovers.erase(leftovers.begin());
  Write write{Collection::kLeftovers, KeyOf(table), std::nullopt};
  if (!leftovers.empty()) {
    ABSL_ASSIGN_OR_RETURN(write.value, ToJson(leftovers));
  }
  return catalog_.Commit({.table = table, .journal = {std::move(write)}}).status();
}

}  // namespace seam
