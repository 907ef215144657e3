#include "lifecycle/statements/partition_commands.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "lifecycle/drop/kept_files_check.h"
#include "lifecycle/jobs/partition_matcher.h"
#include "lifecycle/moves/statistics.h"
#include "lifecycle/statements/extraction.h"
#include "lifecycle/statements/open_jobs.h"
#include "lifecycle/statements/truncation.h"
#include "lifecycle/tables/inventory.h"
#include "lifecycle/tables/layout_properties.h"
#include "lifecycle/tables/sentinels.h"
#include "rewriter/statements/writes.h"

namespace seam {
namespace {

// A partial spec such as (hour = 0) also matches the values that months have in the table itself.
absl::Status CheckSparesMonths(const JobContext& context, const TableName& name, PartitionChoice is_named) {
  ABSL_ASSIGN_OR_RETURN(const Layout layout, context.LayoutOf(name));
  if (!layout.reserves_values) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(FinishAllJobs(context, name));
  ABSL_ASSIGN_OR_RETURN(const TableInfo table, context.warehouse.Describe(name));
  ABSL_ASSIGN_OR_RETURN(const std::vector<Partition> partitions, context.warehouse.ListPartitions(table));
  for (const Partition& partition : partitions) {
    if (!layout.time.GenerationOf(partition) || !is_named(partition)) continue;
    return absl::UnimplementedError(absl::StrCat("this spec would also reach the merged month in ",
                                                 PartitionName(table.partition_columns, partition),
                                                 ". Name whole days or hours"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ResultSet> ChangePartitions(const JobContext& context, const Command& command, ClientSession& caller) {
  const Statement& statement = command.statement;
  if (statement.partitions.empty()) return TruncateTable(context, command);
  ABSL_ASSIGN_OR_RETURN(const auto lock, context.Lock(command.table));
  ABSL_ASSIGN_OR_RETURN(const Layout layout, context.LayoutOf(command.table));
  std::vector<PartitionMatcher> matchers;
  std::set<Partition> hours;
  bool partial = false;
  for (const PartitionFilter& spec : statement.partitions) {
    ABSL_ASSIGN_OR_RETURN(matchers.emplace_back(),
                          PartitionMatcher::Create(layout.partition_columns, StaticPart(spec)));
    if (const std::optional<Partition> hour = TimeValues(spec, layout)) hours.insert(*hour);
    partial |= !NamesOneHour(spec, layout);
  }
  const auto is_named = [&matchers](const Partition& partition) { return MatchesAny(matchers, partition); };
  const bool truncates = statement.kind == Statement::Kind::kTruncate;
  for (size_t i = 0; statement.kind == Statement::Kind::kAddPartitions && i < statement.partitions.size(); ++i) {
    if (!statement.located.contains(i))
      ABSL_RETURN_IF_ERROR(CheckKeptFiles(context, layout.name, Arrival::kAddPartition, statement.partitions[i]));
  }
  ABSL_RETURN_IF_ERROR(CheckSentinels(context, layout));
  ABSL_RETURN_IF_ERROR(FinishJobsInTheWay(context, layout.name, hours));
  ABSL_RETURN_IF_ERROR(Extract(context, layout.name, is_named, truncates ? Fate::kReplaced : Fate::kKept));
  if (partial) ABSL_RETURN_IF_ERROR(CheckSparesMonths(context, layout.name, is_named));
  absl::StatusOr<ResultSet> result = caller.RunOnTarget(command);
  context.services.pin_registry.NoteChange(layout.name);
  if (result.ok())
    ABSL_RETURN_IF_ERROR(
        NoteWrite(context, layout.name, [&](const Partition& each) { return truncates && is_named(each); }));
  return result;
}

absl::StatusOr<ResultSet> InspectPartitions(const JobContext& context, const Command& command, ClientSession& caller) {
  const Statement& statement = command.statement;
  ABSL_ASSIGN_OR_RETURN(const Layout layout, context.LayoutOf(command.table));
  const PartitionFilter given =
      statement.partitions.empty() ? PartitionFilter() : StaticPart(statement.partitions.front());
  if (given.empty()) {
    ABSL_ASSIGN_OR_RETURN(ResultSet result, caller.RunOnTarget(command));
    for (const TableName& tier : layout.TiersInUse()) ABSL_RETURN_IF_ERROR(caller.RunOn(tier, command).status());
    ABSL_ASSIGN_OR_RETURN(const auto lock, context.Lock(layout.name));
    ABSL_RETURN_IF_ERROR(RefreshStatistics(context, layout.name));
    return result;
  }

  ABSL_ASSIGN_OR_RETURN(const PartitionMatcher matcher, PartitionMatcher::Create(layout.partition_columns, given));
  const auto is_named = [&matcher](const Partition& partition) { return matcher.Matches(partition); };
  ABSL_ASSIGN_OR_RETURN(const auto chosen, ChooseMerged(context, layout.name, is_named));
  std::set<std::pair<TableName, Partition>> holders;
  for (const auto& [month, merged] : layout.segments) {
    if (!chosen.contains(month)) continue;
    for (const Partition& partition : chosen.at(month)) {
      holders.emplace(merged.table, ReservedPartition(layout.time, partition, merged.generation));
    }
  }
  ABSL_ASSIGN_OR_RETURN(const TableInfo table, context.warehouse.Describe(layout.name));
  ABSL_ASSIGN_OR_RETURN(const std::vector<Partition> own, context.warehouse.ListPartitions(table));
  ResultSet result;
  for (const auto& [tier, partition] : holders) {
    ABSL_ASSIGN_OR_RETURN(
        result, caller.RunOn(tier, command,
                             PartitionSpecSql(layout.partition_columns, partition, context.warehouse.dialect())));
  }
  if (holders.empty() || std::ranges::any_of(own, is_named)) {
    ABSL_ASSIGN_OR_RETURN(result, caller.RunOnTarget(command));
  }
  Layout as_stored = layout;
  as_stored.has_original_column = true;
  const RowFilter keep = FilterDescription(as_stored);
  std::vector<ResultSet::Row> rows = std::exchange(result.rows, {});
  for (ResultSet::Row& row : rows) {
    if (keep(row)) result.rows.push_back(std::move(row));
  }
  return result;
}

}  // namespace seam
