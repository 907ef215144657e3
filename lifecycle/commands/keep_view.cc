#include "lifecycle/commands/keep_view.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lifecycle/commands/set_policy.h"
#include "lifecycle/moves/late_writes.h"
#include "lifecycle/moves/reader_grace.h"
#include "lifecycle/statements/enrolment.h"
#include "lifecycle/statements/open_jobs.h"
#include "lifecycle/statements/statement_job.h"
#include "lifecycle/tables/layout_properties.h"
#include "lifecycle/tables/sentinels.h"
#include "lifecycle/tables/tiers.h"
#include "rewriter/pruning/scan_checks.h"

namespace seam {
namespace {

// Without seam, nothing would tell that the view leaves such rows out.
absl::Status CheckNothingContested(const JobContext& context, const TableName& root, const TableName& name) {
  ABSL_ASSIGN_OR_RETURN(const Layout member, context.LayoutOf(name));
  if (member.segments.empty()) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(CheckSentinels(context, member));
  ABSL_ASSIGN_OR_RETURN(const TableInfo table, context.warehouse.Describe(name));
  ABSL_ASSIGN_OR_RETURN(const std::vector<Partition> own, context.warehouse.ListPartitions(table));
  ABSL_ASSIGN_OR_RETURN(const LatePartitions late, FindUnsettledPartitions(context.services.catalog, member, own));
  if (late.contested.empty()) return absl::OkStatus();
  const Partition& first = *late.contested.begin();
  return absl::FailedPreconditionError(absl::StrCat(PartitionName(member.partition_columns, first), " is contested. ",
                                                    HowToSettle(root, member.time, first)));
}

absl::Status BringToRest(const JobContext& context, const TableName& member) {
  ABSL_RETURN_IF_ERROR(FinishAllJobs(context, member));
  ABSL_RETURN_IF_ERROR(RefreshLayout(context, member).status());
  ABSL_RETURN_IF_ERROR(AttachOrphans(context, member, std::nullopt));
  return MaskSuperseded(context, member, [](const Partition& /*any*/) { return false; });
}

void SayWhatStays(const JobContext& context, const Layout& root, const TableName& view) {
  const TableName& live = root.live_table ? *root.live_table : root.policy.live_table;
  std::vector<TableName> tables = root.OtherTables();
  tables.insert(tables.begin(), live);
  context.observer.Log(absl::StrCat("The view ", view, " stays, and reads ", absl::StrJoin(tables, ", ")));
  context.observer.Log(
      absl::StrCat("Every writer must name ", live, ". The view no longer follows a change of its columns"));
  if (!root.segments.empty() && root.policy.late_writes == LateWrites::kError) {
    context.observer.Log(
        "What is written later to the hours of a merged month does not show. To have it add to their rows or "
        "replace them, set late_writes before you remove the policy");
  }
  context.observer.Log(absl::StrCat("ALTER TABLE ", root.name, " SET PARTITION POLICY takes the table in again"));
}

// The views lose their epochs, which nothing would renew.
absl::Status Leave(const JobContext& context, const TableName& table, bool has_name) {
  const std::shared_ptr<const Snapshot> snapshot = context.services.catalog.snapshot();
  ABSL_ASSIGN_OR_RETURN(const Layout root, context.LayoutOf(table));
  ABSL_ASSIGN_OR_RETURN(const std::vector<const Layout*> present, snapshot->MembersOf(root));
  std::vector<Layout> lasting;
  std::vector<const Layout*> members;
  lasting.reserve(present.size());
  for (const Layout* member : present) {
    lasting.push_back(*member);
    lasting.back().epochs.clear();
    members.push_back(&lasting.back());
  }
  if (absl::Status written = WriteViews(context, members, MissingView::kFails);
      has_name || !absl::IsFailedPrecondition(written))
    ABSL_RETURN_IF_ERROR(written);
  ABSL_RETURN_IF_ERROR(AwaitDirectReaders(context, table, context.observer.Now(), /*is_hurried=*/true).status());
  const NonCancellableScope to_the_end(context.observer);
  // Only the earlier texts name the epochs.
  for (const Layout* member : present) ABSL_RETURN_IF_ERROR(BreakViews(context, *member));
  for (const Layout& member : lasting) ABSL_RETURN_IF_ERROR(RetireLayoutProperties(context, member));
  return Unenrol(context, root);
}

}  // namespace

absl::Status UnsetAndKeepView(const JobContext& context, const TableName& table, bool dry_run) {
  ABSL_ASSIGN_OR_RETURN(Layout root, context.LayoutOf(table));
  const absl::Status named = CheckHasItsName(context, table);
  if (!absl::IsFailedPrecondition(named)) ABSL_RETURN_IF_ERROR(named);
  for (const TableName& member : root.Members()) ABSL_RETURN_IF_ERROR(CheckNothingContested(context, table, member));
  if (!root.live_table) {
    const Command to_view{{.kind = Statement::Kind::kSetPolicy, .settings = {{"layout", "view"}}, .dry_run = dry_run},
                          table};
    ABSL_RETURN_IF_ERROR(SetPolicy(context, to_view, PolicyCause::kMove).status());
  }
  SayWhatStays(context, root, named.ok() ? table : root.AllView());
  if (dry_run) return absl::OkStatus();

  ABSL_ASSIGN_OR_RETURN(const auto lock, context.Lock(table));
  ABSL_ASSIGN_OR_RETURN(const auto member_locks, LockMembers(context, table));
  ABSL_ASSIGN_OR_RETURN(root, context.LayoutOf(table));
  // Where the name is lost, jobs cannot go on. Their old files then stay, and the view leaves them out.
  for (const TableName& member : named.ok() ? root.Members() : std::vector<TableName>()) {
    ABSL_RETURN_IF_ERROR(BringToRest(context, member));
    ABSL_RETURN_IF_ERROR(CheckNothingContested(context, table, member));
  }
  return Leave(context, table, named.ok());
}

}  // namespace seam
