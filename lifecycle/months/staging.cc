#include "lifecycle/months/staging.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "lifecycle/jobs/detach.h"
#include "lifecycle/months/inventory.h"
#include "lifecycle/months/pieces.h"

namespace seam {
namespace {

// A generation is taken if the table has it, or if one of its folders exists without a partition.
absl::StatusOr<int> FreshGeneration(const Workshop& shop, const Layout& layout, const TableInfo& target,
                                    const MovePlan& plan) {
  const auto last = layout.last_generation.find(plan.month);
  Generation fresh{plan.month, last == layout.last_generation.end() ? 1 : last->second + 1};
  ABSL_ASSIGN_OR_RETURN(const std::vector<Partition> present, shop.warehouse.ListPartitions(target));
  for (const Partition& partition : present) {
    const std::optional<Generation> used = layout.time.GenerationOf(partition);
    if (used && used->month == plan.month) fresh.number = std::max(fresh.number, used->number + 1);
  }
  const Location root(target.location);
  ABSL_ASSIGN_OR_RETURN(Storage* const storage, shop.RequireStorage(root, root));
  std::vector<Partition> sources = KeysOf(plan.manifest_before.partitions);
  for (const Piece& piece : plan.outgoing) sources.push_back(piece.partition);
  for (; fresh.number <= kMaxGeneration; ++fresh.number) {
    std::set<Partition> wanted;
    for (const Partition& source : sources) wanted.insert(ReservedPartition(layout.time, source, fresh));
    bool taken = false;
    for (const Partition& partition : wanted) {
      ABSL_ASSIGN_OR_RETURN(const auto folder, storage->Stat(DefaultLocation(target, partition)));
      taken |= folder.has_value();
    }
    if (!taken) return fresh.number;
  }
  return absl::ResourceExhaustedError(
      absl::StrCat("the month has been written ", kMaxGeneration, " times, which is the limit"));
}

// CREATE TABLE LIKE leaves out the properties that tell writers how to encode files.
absl::Status CopyWriterOptions(Warehouse& warehouse, const TableName& from, const TableName& to) {
  ABSL_ASSIGN_OR_RETURN(Settings options, warehouse.Properties(from));
  std::erase_if(options, [](const auto& entry) {
    return !entry.first.starts_with("parquet.") && !entry.first.starts_with("orc.");
  });
  return warehouse.SetProperties(to, options, {});
}

}  // namespace

Selection OutgoingRows(const Layout& layout, const MovePlan& plan) {
  Selection rows{plan.before, HoursOf(plan.outgoing, layout.time, /*with_copies=*/false)};
  for (const Partition& partition : plan.chosen) {
    if (plan.only_masks) rows.only.insert(layout.time.OriginalOf(partition));
  }
  return rows;
}

Selection IncomingRows(const Layout& layout, const MovePlan& plan) {
  return {plan.after, HoursOf(plan.incoming, layout.time)};
}

absl::Status PlanStage(const Workshop& shop, const Job& job, const Layout& layout, const TableInfo& target,
                       MovePlan& plan) {
  plan.stage_table = {target.name.database, absl::StrCat("seam_stage_", job.id, "_", plan.attempt)};
  plan.stage = WorkFolder(Location(target.location), absl::StrCat("stage", plan.attempt), job);
  if (plan.after) {
    ABSL_ASSIGN_OR_RETURN(plan.after->generation.number, FreshGeneration(shop, layout, target, plan));
  }
  return StorageOfWork(shop, *plan.stage).status();
}

absl::Status FillStage(const Workshop& shop, const Layout& layout, const TableInfo& target, int64_t files,
                       MovePlan& plan) {
  if (!plan.stage || !plan.stage_table) return absl::InternalError("the move has no stage");
  // Engines do not read a table whose own folder has a hidden name.
  const Location folder = *plan.stage / "files";
  ABSL_ASSIGN_OR_RETURN(Storage* const storage, StorageOfWork(shop, folder));
  ABSL_RETURN_IF_ERROR(storage->MakeDirectories(folder));
  ABSL_RETURN_IF_ERROR(shop.warehouse.CreateLike(*plan.stage_table, target.name, folder));
  ABSL_RETURN_IF_ERROR(CopyWriterOptions(shop.warehouse, target.name, *plan.stage_table));
  ABSL_ASSIGN_OR_RETURN(const TableInfo stage, shop.warehouse.Describe(*plan.stage_table));

  const Policy& policy = layout.policy;
  const WriteShape shape{target.format, files, policy.target_file_size,
                         target.name == policy.archive_table ? policy.archive_codec : ""};
  const std::optional<Generation> generation = plan.after ? std::optional(plan.after->generation) : std::nullopt;
  ABSL_RETURN_IF_ERROR(shop.warehouse.Copy(layout, OutgoingRows(layout, plan), stage, generation, shape));

  ABSL_ASSIGN_OR_RETURN(Locations written, shop.warehouse.Locate(stage, {}, /*all=*/true));
  if (!plan.after && plan.before) {  // Hours without rows come back too.
    for (const auto& [partition, tally] : plan.manifest_before.partitions) {
      if (plan.only_masks ? plan.chosen.contains(partition) : !plan.before->masked.contains(partition))
        written.try_emplace(partition, folder / PartitionName(target.partition_columns, partition));
    }
  }
  for (const auto& [partition, aside] : written) {
    if (!folder.Contains(aside))
      return absl::InternalError(absl::StrCat("the engine wrote to ", aside, ", outside ", folder));
    ABSL_ASSIGN_OR_RETURN(std::vector<FileStatus> listed, ListFiles(*storage, aside));
    const Location location = DefaultLocation(target, partition);
    plan.incoming.push_back({target.name, partition, location, aside, std::move(listed), /*is_hour=*/!plan.after});
  }
  return absl::OkStatus();
}

absl::Status RemoveStage(const Workshop& shop, const MovePlan& plan) {
  if (!plan.stage || !plan.stage_table) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(shop.warehouse.DropTable(*plan.stage_table, /*purge=*/false));
  ABSL_ASSIGN_OR_RETURN(Storage* const storage, StorageOfWork(shop, *plan.stage));
  return RemoveWorkFolder(*storage, *plan.stage);
}

}  // namespace seam
