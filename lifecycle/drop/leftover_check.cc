#include "lifecycle/drop/leftover_check.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "lifecycle/drop/matching.h"

namespace seam {
namespace {

// False once the partition is back or its files are gone.
absl::StatusOr<bool> StillLingers(const Workshop& shop, const TableInfo& table, const std::set<Partition>& existing,
                                  const Partition& partition, const Location& location) {
  const Location root(table.location);
  if (existing.contains(partition) || !root.Contains(location)) return false;
  ABSL_ASSIGN_OR_RETURN(Storage* const storage, shop.storages.For(location, root));
  if (storage == nullptr) return true;
  ABSL_ASSIGN_OR_RETURN(const std::vector<FileStatus> files, ListFiles(*storage, location));
  return std::ranges::any_of(files, IsDataFile);
}

}  // namespace

absl::StatusOr<std::string> CheckLeftovers(const Workshop& shop, const TableName& name, const PartitionFilter& spec) {
  const absl::StatusOr<TableInfo> table = shop.warehouse.Describe(name);
  if (absl::IsNotFound(table.status())) return "";  // The engine will say so.
  ABSL_RETURN_IF_ERROR(table.status());
  PartitionFilter fixed = spec;
  std::erase_if(fixed, [](const PartitionCondition& given) { return given.comparator.empty() || !given.literal; });
  const absl::StatusOr<PartitionMatcher> matcher = PartitionMatcher::Create(table->partition_columns, fixed);
  if (!matcher.ok() || table->partition_columns.empty()) return "";

  // While a job has the table, the record is only read.
  TableLocks::Ticket ticket(shop.site.locks, name);
  const bool may_tidy = ticket.IsFirst();
  ABSL_ASSIGN_OR_RETURN(Locations leftovers, shop.site.leftovers.Of(name));
  std::erase_if(leftovers, [&](const auto& entry) { return entry.first.size() != table->partition_columns.size(); });
  std::optional<std::set<Partition>> existing;
  for (const auto& [partition, location] : leftovers) {
    if (!matcher->Matches(partition)) continue;
    if (!existing) {
      ABSL_ASSIGN_OR_RETURN(const std::vector<Partition> listed, shop.warehouse.ListPartitions(*table));
      existing.emplace(listed.begin(), listed.end());
    }
    ABSL_ASSIGN_OR_RETURN(const bool lingers, StillLingers(shop, *table, *existing, partition, location));
    if (!lingers) continue;
    const std::string problem = absl::StrCat(name, ": ", PartitionName(table->partition_columns, partition),
                                             " was dropped without WITH DATA, and its old files in ", location);
    if (fixed.size() < table->partition_columns.size()) {
      return absl::StrCat("Warning: ", problem, " come back if this INSERT adds rows to it");
    }
    return absl::FailedPreconditionError(absl::StrCat(
        problem,
        " would come back with this INSERT. Use INSERT OVERWRITE to replace them, or ADD PARTITION to keep them"));
  }
  const size_t settled = std::erase_if(leftovers, [&](const auto& entry) { return matcher->Matches(entry.first); });
  if (may_tidy && settled > 0) ABSL_RETURN_IF_ERROR(shop.site.leftovers.Replace(name, std::move(leftovers)));
  return "";
}

}  // namespace seam
