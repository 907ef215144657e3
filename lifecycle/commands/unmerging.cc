#include "lifecycle/commands/unmerging.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "lifecycle/commands/open_jobs.h"
#include "lifecycle/months/inventory.h"
#include "lifecycle/months/move_job.h"

namespace seam {
namespace {

using Kind = Job::Kind;

absl::Status LostHours(Month month) {
  return absl::UnimplementedError(absl::StrCat("the hours of ", MonthName(month),
                                               " were lost when it was merged by hand, so it can only be dropped WITH "
                                               "DATA as a whole. Set time_column to restore them"));
}

// A month whose hours are lost is listed under its first hour, and is chosen only if every hour is.
absl::StatusOr<bool> IsWhollyChosen(const TimeScheme& time, const Partition& partition, Month month,
                                    PartitionChoice wanted) {
  std::set<bool> answers;
  for (Hour hour = month; hour <= time.LastHour(month); hour += time.hours_per_partition()) {
    answers.insert(wanted(time.WithOriginal(partition, time.Spell(hour))));
  }
  if (answers.size() > 1) return LostHours(month);
  return *answers.begin();
}

// Brings the partitions that the month's hours have of their own into it.
absl::Status Fold(const Workshop& shop, const TableName& table, Month month) {
  ABSL_RETURN_IF_ERROR(RunMove(shop, table, {Kind::kMerge, month}).status());
  return FinishJobsOn(shop, table, month, absl::InfiniteDuration());
}

}  // namespace

absl::StatusOr<std::map<Month, std::set<Partition>>> ChooseMerged(const Workshop& shop, const TableName& table,
                                                                  PartitionChoice wanted) {
  ABSL_ASSIGN_OR_RETURN(const Layout layout, shop.LayoutOf(table));
  std::map<Month, std::set<Partition>> chosen;
  for (const auto& [month, merged] : layout.months) {
    ABSL_ASSIGN_OR_RETURN(const Manifest manifest, shop.site.catalog.ManifestOf(table, month));
    for (const auto& [partition, tally] : manifest.partitions) {
      if (merged.masked.contains(partition)) continue;
      ABSL_ASSIGN_OR_RETURN(const bool is_chosen, merged.hours == HourSource::kLost
                                                      ? IsWhollyChosen(layout.time, partition, month, wanted)
                                                      : wanted(partition));
      if (is_chosen) chosen[month].insert(partition);
    }
  }
  return chosen;
}

absl::Status Settle(const Workshop& shop, const TableName& table, PartitionChoice wanted) {
  ABSL_ASSIGN_OR_RETURN(Layout layout, shop.LayoutOf(table));
  ABSL_ASSIGN_OR_RETURN(auto chosen, ChooseMerged(shop, table, wanted));
  ABSL_RETURN_IF_ERROR(FinishJobs(shop, table, absl::InfiniteDuration(), [&](const Job& job) {
    const absl::StatusOr<Month> month = ParseMonth(job.subject);
    return !month.ok() || chosen.contains(*month) || layout.IsUnsettled(*month);
  }));

  // Hours that are hidden now are copies that a merge by hand left behind.
  ABSL_ASSIGN_OR_RETURN(layout, shop.LayoutOf(table));
  ABSL_ASSIGN_OR_RETURN(chosen, ChooseMerged(shop, table, wanted));
  for (const auto& [month, partitions] : chosen) {
    ABSL_RETURN_IF_ERROR(FinishJobsOn(shop, table, month, absl::InfiniteDuration()));
    if (layout.IsUnsettled(month)) ABSL_RETURN_IF_ERROR(Fold(shop, table, month));
  }
  return absl::OkStatus();
}

absl::Status Extract(const Workshop& shop, const TableName& table, PartitionChoice wanted) {
  ABSL_RETURN_IF_ERROR(Settle(shop, table, wanted));
  ABSL_ASSIGN_OR_RETURN(const auto chosen, ChooseMerged(shop, table, wanted));
  if (chosen.empty()) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const Layout layout, shop.LayoutOf(table));
  std::set<std::string> hours;
  for (const auto& [month, partitions] : chosen) {
    if (layout.months.at(month).hours == HourSource::kLost) return LostHours(month);
    for (const Partition& partition : partitions) hours.insert(layout.time.OriginalOf(partition));
  }
  const auto is_of_those_hours = [&](const Partition& partition) {
    return hours.contains(layout.time.OriginalOf(partition));
  };

  // Rows that came late go into the month first, so that each hour can be written whole.
  ABSL_ASSIGN_OR_RETURN(const TableInfo info, shop.warehouse.Describe(table));
  ABSL_ASSIGN_OR_RETURN(const std::vector<Partition> own, shop.warehouse.ListPartitions(info));
  for (const auto& [month, live] : HoursByMonth(layout.time, own)) {
    if (std::ranges::any_of(live, is_of_those_hours)) ABSL_RETURN_IF_ERROR(Fold(shop, table, month));
  }
  ABSL_ASSIGN_OR_RETURN(const auto whole_hours, ChooseMerged(shop, table, is_of_those_hours));
  for (const auto& [month, partitions] : whole_hours) {
    ABSL_RETURN_IF_ERROR(RunMove(shop, table, {.kind = Kind::kExtract, .month = month, .chosen = partitions}).status())
            .SetPrepend()
        << "cannot take " << partitions.size() << " partition(s) out of the merged month " << MonthName(month) << ": ";
  }
  return absl::OkStatus();
}

absl::StatusOr<std::map<Partition, std::string>> Discard(const Workshop& shop, const TableName& table,
                                                         PartitionChoice wanted, Erasure erasure) {
  ABSL_RETURN_IF_ERROR(Settle(shop, table, wanted));
  ABSL_ASSIGN_OR_RETURN(const auto chosen, ChooseMerged(shop, table, wanted));
  std::map<Partition, std::string> outcomes;
  for (const auto& [month, partitions] : chosen) {
    ABSL_ASSIGN_OR_RETURN(
        const MoveReport report,
        RunMove(shop, table, {.kind = Kind::kDiscard, .month = month, .chosen = partitions, .erasure = erasure}),
        _.SetPrepend() << "cannot rewrite the merged month " << MonthName(month)
                       << (outcomes.empty() ? ": " : ", though those before it are done: "));
    for (const Partition& partition : partitions) outcomes[partition] = report.outcome;
  }
  return outcomes;
}

}  // namespace seam
