#include "lifecycle/statements/name_handover.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "lifecycle/jobs/detach.h"
#include "lifecycle/statements/statement_job.h"
#include "lifecycle/tables/layout_properties.h"

namespace seam {
namespace {

absl::StatusOr<std::optional<TableInfo>> LookUp(const JobContext& context, const TableName& name) {
  absl::StatusOr<TableInfo> found = context.warehouse.DescribeAsNamed(name);
  if (absl::IsNotFound(found.status())) return std::nullopt;
  return found;
}

bool IsEnrolledTable(const std::optional<TableInfo>& found) {
  return found && !found->is_view && found->has_layout_properties;
}

// A table without partitions would look empty while it is pointed away from its folder, so that folder may move.
bool NeedsParking(const TableInfo& table) { return table.owns_files && !table.partition_columns.empty(); }

// Gives the table the name `to` unless it has that already. An engine moves the folder of a table that it manages, and
// a writer by path would make the old one again. So the table points elsewhere meanwhile, while its partitions stay.
absl::Status RenameInPlace(const JobContext& context, const Job& job, const TableName& from, const TableName& to,
                           const Location& root) {
  ABSL_ASSIGN_OR_RETURN(std::optional<TableInfo> table, LookUp(context, from));
  absl::Status renamed;
  if (IsEnrolledTable(table)) {
    if (NeedsParking(*table)) renamed = context.warehouse.SetTableLocation(from, UnwritableSpot(root, job));
    if (renamed.ok()) renamed = context.warehouse.Rename(from, to);
    if (IsFatal(renamed)) return renamed;
    ABSL_ASSIGN_OR_RETURN(table, LookUp(context, from));
  }
  if (!IsEnrolledTable(table)) {
    ABSL_ASSIGN_OR_RETURN(table, LookUp(context, to));
    if (!IsEnrolledTable(table))
      return absl::NotFoundError(absl::StrCat("neither ", from, " nor ", to, " is the table"));
    renamed = absl::OkStatus();
  }
  if (!NeedsParking(*table)) return renamed;
  // Until this has succeeded, the job must stay open.
  if (const absl::Status back = context.warehouse.SetTableLocation(table->name, root); !back.ok())
    return absl::UnavailableError(back.message());
  return renamed;
}

absl::Status AddFirstEpochs(const JobContext& context, const Layout& root) {
  for (const TableName& name : root.Members()) {
    ABSL_ASSIGN_OR_RETURN(Layout member, context.LayoutOf(name));
    if (!member.epochs.empty()) continue;
    AddEpoch(context, member);
    ABSL_RETURN_IF_ERROR(context.services.catalog.Commit({.table = name, .layout = std::move(member)}).status());
  }
  return absl::OkStatus();
}

// Brings the engine up to the catalog, whichever name the table has ended up with.
absl::Status PublishOutcome(const JobContext& context, const TableName& table) {
  ABSL_ASSIGN_OR_RETURN(Layout root, context.LayoutOf(table));
  for (const TableName& member : root.live_table ? std::vector<TableName>() : root.Members())
    ABSL_RETURN_IF_ERROR(DropEpochs(context, member, std::nullopt));
  ABSL_ASSIGN_OR_RETURN(root, context.LayoutOf(table));
  if (!root.NeedsAllView()) ABSL_RETURN_IF_ERROR(context.warehouse.DropView(root.AllView()));
  return PublishLayout(context, table, MissingView::kIsCreated);
}

class HandoverJob {
 public:
  HandoverJob(const JobContext& context, Job job, const StatementPlan& plan)
      : context_(context), job_(std::move(job)), stored_(plan.other), root_(plan.shares.at(0).root) {}

  absl::Status Run() {
    const NonCancellableScope to_the_end(context_.observer);
    absl::Status status = job_.step == JobStep::kRun ? MoveTo(stored_) : absl::OkStatus();
    if (IsFatal(status)) return LeaveStatementOpen(context_, job_, status);
    absl::Status published = PublishOutcome(context_, job_.table);
    if (IsFatal(published)) return LeaveStatementOpen(context_, job_, published);
    // Without its view, the table is better off with its own name.
    if (!published.ok() && absl::IsNotFound(context_.warehouse.DescribeAsNamed(job_.table).status())) {
      status.Update(published);
      published = MoveTo(job_.table);
      if (!published.ok()) return LeaveStatementOpen(context_, job_, published);
      published = PublishOutcome(context_, job_.table);
      if (IsFatal(published)) return LeaveStatementOpen(context_, job_, published);
    }
    ABSL_RETURN_IF_ERROR(EndStatement(context_, job_, /*has_run=*/status.ok()));
    status.Update(published);
    return status;
  }

 private:
  absl::Status MoveTo(const TableName& stored) {
    ABSL_ASSIGN_OR_RETURN(Layout layout, context_.LayoutOf(job_.table));
    if (job_.step != JobStep::kRun) {
      ABSL_RETURN_IF_ERROR(RestartStatement(context_, job_, {.shares = {{job_.table, root_}}, .other = stored}));
    }
    if (stored == layout.name) ABSL_RETURN_IF_ERROR(context_.warehouse.DropView(layout.name));
    ABSL_RETURN_IF_ERROR(RenameInPlace(context_, job_, layout.StoredName(), stored, root_));
    const absl::Status recorded = Record(std::move(layout), stored);
    // The engine has the new name, so there is no way back.
    return recorded.ok() ? recorded : absl::UnavailableError(recorded.message());
  }

  absl::Status Record(Layout layout, const TableName& stored) {
    ABSL_ASSIGN_OR_RETURN(const TableInfo table, context_.warehouse.DescribeAsNamed(stored));
    ABSL_RETURN_IF_ERROR(context_.Audit({"policy.layout",
                                         job_.table,
                                         absl::StrCat(layout.StoredName(), " is now ", stored),
                                         {table.location},
                                         job_.id}));
    layout.live_table = stored == layout.name ? std::nullopt : std::optional(stored);
    layout.location = table.location;
    layout.created = table.created;
    context_.services.pin_registry.NoteChange(job_.table);
    return context_.Advance(job_, JobStep::kRenamed, std::nullopt, {.layout = std::move(layout)});
  }

  const JobContext& context_;
  Job job_;
  const TableName stored_;
  const Location root_;
};

// Returns where the folder of a managed table goes when the table is called `name`, if it goes anywhere.
std::optional<Location> FolderAfterRename(const Layout& layout, const TableInfo& table, const TableName& name) {
  const Location root(layout.location);
  if (!table.engine_surely_deletes || table.partition_columns.empty() || root != root.Parent() / layout.name.table)
    return std::nullopt;
  return root.Parent() / name.table;
}

absl::Status MoveFolder(const JobContext& context, const TableInfo& table, const Location& from, const Location& to) {
  // The storage is found by a folder that exists.
  ABSL_ASSIGN_OR_RETURN(Storage * storage, context.storages.For(from, from));
  if (storage == nullptr) {
    ABSL_ASSIGN_OR_RETURN(storage, context.RequireStorage(to, to));
  }
  ABSL_ASSIGN_OR_RETURN(const Locations partitions, context.warehouse.Locate(table, {}, /*all=*/true));
  ABSL_ASSIGN_OR_RETURN(const std::optional<FileStatus> source, storage->Stat(from));
  const auto has_moved = [&to](const auto& entry) { return to.Contains(entry.second); };
  if (source && std::ranges::none_of(partitions, has_moved)) ABSL_RETURN_IF_ERROR(storage->Move(from, to));
  for (const auto& [partition, location] : partitions) {
    if (from.Contains(location))
      ABSL_RETURN_IF_ERROR(context.warehouse.SetLocation(
          table, partition, to.WithPath(to.path() + location.path().substr(from.path().size()))));
  }
  return context.warehouse.SetTableLocation(table.name, to);
}

}  // namespace

absl::Status CheckViewIsExact(const Layout& layout) {
  for (const auto& [month, merged] : layout.segments) {
    if (merged.hours == HourSource::kOriginalColumn) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        "no view can show the month ", MonthName(month), " exactly, because it was merged by hand and ",
        merged.hours == HourSource::kLost ? "its hours are lost. Set time_column, and SPLIT the month"
                                          : "only its time_column gives its hours. SPLIT the month first"));
  }
  return absl::OkStatus();
}

absl::Status CheckMayHandOver(const JobContext& context, const Layout& layout, const TableName& stored) {
  if (stored == layout.name) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(CheckViewIsExact(layout));
  ABSL_ASSIGN_OR_RETURN(const std::optional<TableInfo> occupant, LookUp(context, stored));
  const std::shared_ptr<const Snapshot> snapshot = context.services.catalog.snapshot();
  if (!occupant && snapshot->Find(stored) == nullptr && snapshot->FindOwner(stored) == nullptr) return absl::OkStatus();
  return absl::AlreadyExistsError(
      absl::StrCat("the view layout needs the name ", stored, ", which is taken. Set live_table to another"));
}

absl::Status HandOverName(const JobContext& context, const TableName& table, const TableName& stored) {
  ABSL_ASSIGN_OR_RETURN(const auto member_locks, LockMembers(context, table));
  ABSL_ASSIGN_OR_RETURN(const Layout layout, context.LayoutOf(table));
  ABSL_RETURN_IF_ERROR(CheckMayHandOver(context, layout, stored));
  // A statement that is running may have been rewritten to read the old name.
  ABSL_ASSIGN_OR_RETURN(const auto hold, context.HoldExclusively(table, [](const Pin& /*any*/) { return true; }));
  ABSL_RETURN_IF_ERROR(context.CheckCancelled());
  if (stored != table) {
    // Writing <t>_all shows whether the engine takes such a view, while nothing is at stake.
    absl::Status tried = AddFirstEpochs(context, layout);
    if (tried.ok()) tried = PublishViews(context, table, MissingView::kIsCreated);
    if (!tried.ok()) PublishOutcome(context, table).IgnoreError();
    ABSL_RETURN_IF_ERROR(tried);
  }
  ABSL_ASSIGN_OR_RETURN(const TableInfo described, context.warehouse.Describe(table));
  const StatementPlan plan{.shares = {{table, Location(described.location)}}, .other = stored};
  ABSL_ASSIGN_OR_RETURN(Job job,
                        BeginStatement(context, table, Job::Kind::kLayout, absl::StrCat("stored as ", stored), plan));
  return HandoverJob(context, std::move(job), plan).Run();
}

absl::Status ResumeHandover(const JobContext& context, Job job) {
  ABSL_ASSIGN_OR_RETURN(const auto member_locks, LockMembers(context, job.table));
  ABSL_ASSIGN_OR_RETURN(const StatementPlan plan, LoadStatementPlan(context.services.journal, job));
  return HandoverJob(context, std::move(job), plan).Run();
}

absl::Status CheckMayRenameView(const JobContext& context, const Layout& layout, const TableName& name) {
  if (name.database != layout.name.database)
    return absl::UnimplementedError(
        "under layout = 'view' it cannot move to another database. Set layout = 'companion' for the move");
  ABSL_ASSIGN_OR_RETURN(const TableInfo table, context.warehouse.Describe(layout.name));
  const std::optional<Location> folder = FolderAfterRename(layout, table, name);
  ABSL_ASSIGN_OR_RETURN(const std::optional<TableInfo> occupant, LookUp(context, name));
  if (!folder || occupant) return absl::OkStatus();  // The engine refuses a name that is taken.
  const Location root(layout.location);
  ABSL_ASSIGN_OR_RETURN(Storage* const storage, context.RequireStorage(root, root));
  ABSL_ASSIGN_OR_RETURN(const std::optional<FileStatus> present, storage->Stat(*folder));
  return present ? absl::AlreadyExistsError(absl::StrCat("its folder would move to ", *folder, ", which exists"))
                 : absl::OkStatus();
}

absl::StatusOr<TableName> MoveLiveTable(const JobContext& context, const Job& job, const Layout& layout,
                                        const TableName& name) {
  // Without these, the views fail while files and partitions are apart.
  for (const TableName& epoch : layout.epochs)
    ABSL_RETURN_IF_ERROR(context.warehouse.DropTable(epoch, /*purge=*/false));
  TableName live{name.database, name.table + "_live"};
  ABSL_ASSIGN_OR_RETURN(const std::optional<TableInfo> before, LookUp(context, layout.StoredName()));
  ABSL_ASSIGN_OR_RETURN(const std::optional<TableInfo> occupant, LookUp(context, live));
  if (layout.policy.settings.contains("live_table") || (before && occupant)) live = layout.StoredName();
  const Location root(layout.location);
  if (live != layout.StoredName()) ABSL_RETURN_IF_ERROR(RenameInPlace(context, job, layout.StoredName(), live, root));
  ABSL_ASSIGN_OR_RETURN(const TableInfo table, context.warehouse.DescribeAsNamed(live));
  if (const std::optional<Location> folder = FolderAfterRename(layout, table, name))
    ABSL_RETURN_IF_ERROR(MoveFolder(context, table, root, *folder));
  return live;
}

absl::StatusOr<TableName> FindStoredName(const JobContext& context, const TableName& table) {
  const TableName known = context.warehouse.StoredName(table);
  ABSL_ASSIGN_OR_RETURN(std::optional<TableInfo> found, LookUp(context, known));
  if (found && !found->is_view) return known;
  if (known != table) {
    ABSL_ASSIGN_OR_RETURN(found, LookUp(context, table));
  }
  if (found && !found->is_seams_view) return IsEnrolledTable(found) ? table : known;
  std::vector<TableName> candidates;
  if (found) {
    ABSL_ASSIGN_OR_RETURN(candidates, context.warehouse.ListTables(table.database));
  }
  candidates.insert(candidates.begin(), {table.database, table.table + "_live"});
  for (const TableName& candidate : candidates) {
    const absl::StatusOr<std::optional<Layout>> stored = ReadAnyLayoutProperties(context.warehouse, candidate);
    if (IsFatal(stored.status())) return stored.status();
    const Layout layout = stored.value_or(std::nullopt).value_or(Layout());
    if (layout.name == table && layout.live_table == candidate) return candidate;
  }
  return known;
}

}  // namespace seam
