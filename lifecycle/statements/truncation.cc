#include "lifecycle/statements/truncation.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "lifecycle/moves/late_writes.h"
#include "lifecycle/statements/open_jobs.h"
#include "lifecycle/statements/statement_job.h"
#include "lifecycle/tables/layout_properties.h"
#include "lifecycle/tables/sentinels.h"
#include "wire/message.h"

namespace seam {
namespace {

absl::StatusOr<StatementPlan> PlanTruncation(const JobContext& context, const Command& command) {
  ABSL_ASSIGN_OR_RETURN(const Layout root, context.LayoutOf(command.table));
  std::vector<TableName> tables = root.Members();
  for (const TableName& name : root.Members()) {
    ABSL_ASSIGN_OR_RETURN(const Layout member, context.LayoutOf(name));
    std::ranges::copy(member.TiersInUse(), std::back_inserter(tables));
  }
  StatementPlan plan;
  bool is_managed = false;
  for (const TableName& name : tables) {
    ABSL_ASSIGN_OR_RETURN(const TableInfo table, context.warehouse.Describe(name));
    if (name == root.name) is_managed = table.engine_surely_deletes;
    if (is_managed && !table.engine_surely_deletes) {
      return absl::UnimplementedError(absl::StrCat("the engine will not truncate the external table ", name,
                                                   ", which holds some of its rows. Use DROP PARTITION ... WITH DATA"));
    }
    ABSL_ASSIGN_OR_RETURN(const std::vector<Partition> own, table.partition_columns.empty()
                                                                ? std::vector<Partition>()
                                                                : context.warehouse.ListPartitions(table));
    ABSL_ASSIGN_OR_RETURN(plan.shares.emplace_back(), RecordAffectedTable(context, table, {own.begin(), own.end()}));
    plan.shares.back().sql =
        ApplyEdits(command.sql, {{command.statement.target.span, QuoteName(context.warehouse.StoredName(name))}});
  }
  return plan;
}

absl::Status EmptyManifests(const JobContext& context, const TableName& member) {
  ABSL_ASSIGN_OR_RETURN(Layout layout, context.LayoutOf(member));
  if (layout.segments.empty()) return absl::OkStatus();
  Change change{.table = member};
  for (auto& [month, merged] : layout.segments) {
    ABSL_ASSIGN_OR_RETURN(Manifest manifest, context.services.catalog.ManifestOf(member, month));
    for (auto& [partition, sum] : manifest.partitions) sum = {};
    manifest.files = manifest.bytes = 0;
    manifest.statistics.clear();
    merged.statistics = {};
    change.manifests[month] = std::move(manifest);
  }
  ABSL_RETURN_IF_ERROR(ChooseSentinels(context, layout));
  change.layout = std::move(layout);
  ABSL_RETURN_IF_ERROR(context.services.catalog.Commit(std::move(change)).status());
  // An hour that was made again has no merged rows left to contest.
  ABSL_RETURN_IF_ERROR(MaskSuperseded(context, member, [](const Partition& /*any*/) { return true; }));
  return PublishLayout(context, member);
}

// Finishes a job whose statement the engine has begun on the table itself. Rows that were written since the job was cut
// off stay.
absl::Status Finish(const JobContext& context, Job& job, const StatementPlan& plan, bool is_resumed) {
  ABSL_RETURN_IF_ERROR(context.Advance(job, JobStep::kTiers));
  for (const AffectedTable& share : plan.shares) {
    if (share.table == job.table && !is_resumed) continue;
    if (!is_resumed || !share.files) {
      ABSL_RETURN_IF_ERROR(context.Audit({"delete", share.table, "all rows", {share.root.ToString()}, job.id}));
      const absl::Status truncated = context.warehouse.RunIn("", share.sql).status();
      context.services.pin_registry.NoteChange(share.table);
      if (truncated.ok()) continue;
      if (IsFatal(truncated) || !share.files) return truncated;
    }
    ABSL_RETURN_IF_ERROR(DeleteRecordedFiles(context, job, share));
  }
  ABSL_ASSIGN_OR_RETURN(const Layout root, context.LayoutOf(job.table));
  for (const TableName& member : root.Members()) ABSL_RETURN_IF_ERROR(EmptyManifests(context, member));
  return EndStatement(context, job, /*has_run=*/true);
}

// Returns whether the engine has deleted any of the table's own files. If it had none, nothing has changed.
absl::StatusOr<bool> HasBegun(const JobContext& context, const AffectedTable& own) {
  if (!own.files) return true;
  const auto has_data = [](const auto& folder) { return VolumeOf(folder.second).files > 0; };
  ABSL_ASSIGN_OR_RETURN(const bool is_untouched, IsUntouched(context, own));
  return !is_untouched && std::ranges::any_of(*own.files, has_data);
}

}  // namespace

absl::StatusOr<ResultSet> TruncateTable(const JobContext& context, const Command& command) {
  ABSL_ASSIGN_OR_RETURN(const auto lock, context.Lock(command.table));
  ABSL_ASSIGN_OR_RETURN(const auto member_locks, LockMembers(context, command.table));
  ABSL_ASSIGN_OR_RETURN(const Layout root, context.LayoutOf(command.table));
  for (const TableName& member : root.Members()) ABSL_RETURN_IF_ERROR(FinishAllJobs(context, member));
  ABSL_ASSIGN_OR_RETURN(const auto hold, context.HoldExclusively(root.name, [](const Pin& /*any*/) { return true; }));
  ABSL_ASSIGN_OR_RETURN(const StatementPlan plan, PlanTruncation(context, command));
  ABSL_RETURN_IF_ERROR(context.CheckCancelled());

  const NonCancellableScope to_the_end(context.observer);
  ABSL_ASSIGN_OR_RETURN(Job job, BeginStatement(context, root.name, Job::Kind::kTruncate, "all rows", plan));
  const AffectedTable& own = plan.shares.front();
  if (const absl::Status broken = BreakViews(context, root); !broken.ok())
    return LeaveStatementOpen(context, job, broken);
  absl::StatusOr<ResultSet> result = RunForUser(context, own.sql);
  context.services.pin_registry.NoteChange(root.name);
  if (IsEngineError(result.status()) && (!own.files || !HasBegun(context, own).value_or(true))) {
    ABSL_RETURN_IF_ERROR(EndStatement(context, job, /*has_run=*/false));
    return result;
  }
  const absl::Status finished = result.ok() ? Finish(context, job, plan, /*is_resumed=*/false) : result.status();
  if (!finished.ok()) return LeaveStatementOpen(context, job, finished);
  return result;
}

absl::Status ResumeTruncation(const JobContext& context, Job job) {
  ABSL_ASSIGN_OR_RETURN(const auto member_locks, LockMembers(context, job.table));
  ABSL_ASSIGN_OR_RETURN(const StatementPlan plan, LoadStatementPlan(context.services.journal, job));
  ABSL_ASSIGN_OR_RETURN(const bool has_begun, job.step == JobStep::kRun ? HasBegun(context, plan.shares.at(0)) : true);
  const absl::Status ended =
      has_begun ? Finish(context, job, plan, /*is_resumed=*/true) : EndStatement(context, job, /*has_run=*/false);
  return ended.ok() ? ended : LeaveStatementOpen(context, job, ended);
}

}  // namespace seam
