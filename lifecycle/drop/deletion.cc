#include "lifecycle/drop/deletion.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "lifecycle/drop/location_guard.h"
#include "lifecycle/jobs/detach.h"

namespace seam {
namespace {

constexpr std::string_view kDeleted = "dropped; files deleted";

// The metastore removes as many empty parents as the scratch table has further partition columns.
absl::Status DeleteThroughEngine(const Workshop& shop, const Job& job, const std::vector<Location>& directories,
                                 size_t levels, bool purge) {
  const TableName name{job.table.database, absl::StrCat("seam_scratch_", job.id, "_", levels)};
  absl::StatusOr<TableInfo> scratch = shop.warehouse.Describe(name);
  if (scratch.ok()) {  // From an earlier try. Dropping it would delete whatever is still attached.
    ABSL_ASSIGN_OR_RETURN(const std::vector<Partition> attached, shop.warehouse.ListPartitions(*scratch));
    ABSL_RETURN_IF_ERROR(DetachPartitions(shop, job, *scratch, attached, /*cancellable=*/false));
  } else if (absl::IsNotFound(scratch.status())) {
    ABSL_RETURN_IF_ERROR(shop.warehouse.CreateScratch(name, levels));
    scratch = shop.warehouse.Describe(name);
  }
  ABSL_RETURN_IF_ERROR(scratch.status());
  if (!scratch->owns_files)
    return absl::FailedPreconditionError("the engine will not delete the files of a scratch table");
  Locations attached;
  for (const Location& directory : directories) attached[Partition(levels, absl::StrCat(attached.size()))] = directory;
  ABSL_RETURN_IF_ERROR(shop.warehouse.AddPartitions(*scratch, attached));
  ABSL_RETURN_IF_ERROR(DropWithProgress(shop, *scratch, KeysOf(attached), purge, /*cancellable=*/false));
  return shop.warehouse.DropTable(name, /*purge=*/false);
}

absl::StatusOr<std::string> DeleteItself(Storage& storage, const Location& location, bool purge) {
  ABSL_ASSIGN_OR_RETURN(const std::optional<FileStatus> status, storage.Stat(location));
  if (!status) return std::string(kDeleted);
  ABSL_ASSIGN_OR_RETURN(const bool has_trash, purge ? false : storage.HasTrash());
  if (has_trash) {
    ABSL_ASSIGN_OR_RETURN(const Location trashed, storage.Trash(location));
    return absl::StrCat("dropped; files moved to the trash, ", trashed);
  }
  ABSL_RETURN_IF_ERROR(storage.Delete(location));
  return std::string(status->type == FileStatus::Type::kLink
                         ? "dropped; its location was a link, and only the link was deleted"
                         : kDeleted);
}

}  // namespace

absl::Status DeleteDirectories(const Workshop& shop, const Job& job, const TableInfo& table, const Locations& dropped,
                               bool purge, bool engine_has_deleted, std::map<Partition, std::string>& outcomes) {
  const Location root(table.location);
  ABSL_ASSIGN_OR_RETURN(Locations staying, shop.warehouse.Locate(table, {}, /*all=*/true));
  Locations going = dropped;
  std::erase_if(going, [&staying](const auto& entry) { return staying.contains(entry.first); });  // Made anew.
  ABSL_ASSIGN_OR_RETURN(const LocationGuard guard, LocationGuard::ForTable(shop, table, staying, going));

  const size_t depth = table.partition_columns.size();
  std::map<size_t, std::vector<Location>> unreached;  // By how many levels of folders may go.
  for (const auto& [partition, location] : dropped) {
    if (const std::optional<std::string> objection = guard.Objection(location)) {
      outcomes[partition] = "dropped; files kept, because " + *objection;
      continue;
    }
    ABSL_ASSIGN_OR_RETURN(Storage* const storage, shop.storages.For(location, root));
    if (storage != nullptr) {
      ABSL_ASSIGN_OR_RETURN(outcomes[partition], DeleteItself(*storage, location, purge));
      // An empty parent may be the location of a partition that stays.
      for (Location parent = location.Parent(); root.Contains(parent) && !guard.Objection(parent);
           parent = parent.Parent()) {
        ABSL_RETURN_IF_ERROR(storage->RemoveIfEmpty(parent).status());
      }
      continue;
    }
    outcomes[partition] = "dropped; files deleted by the engine";
    const bool at_default = location == DefaultLocation(table, partition);
    if (!engine_has_deleted) unreached[at_default ? depth : 1].push_back(location);
  }
  for (const auto& [levels, directories] : unreached) {
    ABSL_RETURN_IF_ERROR(DeleteThroughEngine(shop, job, directories, levels, purge));
  }
  // The metastore takes an emptied root for one more parent of a partition with a location of its own.
  ABSL_ASSIGN_OR_RETURN(Storage* const storage, engine_has_deleted ? shop.storages.For(root, root) : nullptr);
  return storage == nullptr ? absl::OkStatus() : storage->MakeDirectories(root);
}

}  // namespace seam
