#include "lifecycle/statements/statement_job.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "catalog/store/json.h"
#include "lifecycle/jobs/plan_json.h"
#include "lifecycle/tables/reader_views.h"
#include "wire/message.h"

namespace seam {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AffectedTable, table, root, own, merged, files, sql)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StatementPlan, shares, other, purge, target, written, settings, append, new_rows,
                                   present_rows)

absl::StatusOr<AffectedTable> RecordAffectedTable(const JobContext& context, const TableInfo& table,
                                                  std::set<Partition> own) {
  AffectedTable share{table.name, Location(table.location), std::move(own)};
  ABSL_ASSIGN_OR_RETURN(Locations folders,
                        share.own.empty() ? Locations() : context.warehouse.Locate(table, share.own, /*all=*/false));
  if (table.partition_columns.empty()) folders[{}] = share.root;
  std::map<Location, std::vector<FileStatus>> files;
  for (const auto& [partition, folder] : folders) {
    ABSL_ASSIGN_OR_RETURN(Storage* const storage, context.storages.For(folder, share.root));
    if (storage == nullptr) return share;
    ABSL_ASSIGN_OR_RETURN(files[folder], ListFiles(*storage, folder));
  }
  share.files = std::move(files);
  return share;
}

absl::StatusOr<bool> IsUntouched(const JobContext& context, const AffectedTable& share) {
  if (!share.files) return false;
  bool had_data = false;
  for (const auto& [folder, recorded] : *share.files) {
    ABSL_ASSIGN_OR_RETURN(Storage* const storage, context.RequireStorage(folder, share.root));
    ABSL_ASSIGN_OR_RETURN(const std::vector<FileStatus> files, ListFiles(*storage, folder));
    const auto is_gone = [&files](const FileStatus& file) { return IsDataFile(file) && !HasFile(files, file); };
    if (std::ranges::any_of(recorded, is_gone)) return false;
    had_data |= VolumeOf(recorded).files > 0;
  }
  return had_data;
}

absl::Status DeleteRecordedFiles(const JobContext& context, const Job& job, const AffectedTable& share) {
  if (!share.files) return absl::FailedPreconditionError(absl::StrCat("seam cannot reach the files of ", share.table));
  ABSL_RETURN_IF_ERROR(context.Audit(
      {"delete", share.table, absl::StrCat(NameOf(job.kind), " ", job.subject), {share.root.ToString()}, job.id}));
  for (const auto& [folder, recorded] : *share.files) {
    ABSL_ASSIGN_OR_RETURN(Storage* const storage, context.RequireStorage(folder, share.root));
    ABSL_ASSIGN_OR_RETURN(const std::vector<FileStatus> files, ListFiles(*storage, folder));
    ABSL_ASSIGN_OR_RETURN(const bool has_trash, files.empty() ? false : storage->HasTrash());
    for (const FileStatus& file : files) {
      if (HasFile(recorded, file))
        ABSL_RETURN_IF_ERROR(has_trash ? storage->Trash(folder / file.name).status()
                                       : storage->Delete(folder / file.name));
    }
  }
  context.services.pin_registry.NoteChange(share.table);
  return context.warehouse.NoteChangedFiles(share.table);
}

absl::StatusOr<Job> BeginStatement(const JobContext& context, const TableName& table, Job::Kind kind,
                                   std::string subject, const StatementPlan& plan) {
  Job job = context.services.journal.NewJob(table, kind, std::move(subject), context.user, context.observer.Now());
  job.blocks_table = !plan.shares.empty();
  ABSL_RETURN_IF_ERROR(RestartStatement(context, job, plan));
  return job;
}

absl::Status RestartStatement(const JobContext& context, Job& job, const StatementPlan& plan) {
  ABSL_ASSIGN_OR_RETURN(std::string encoded, ToJson(plan));
  return context.Advance(job, JobStep::kRun, std::move(encoded));
}

absl::StatusOr<StatementPlan> LoadStatementPlan(const Journal& journal, const Job& job) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, journal.PlanOf(job));
  return FromJson<StatementPlan>(text);
}

absl::Status EndStatement(const JobContext& context, Job& job, bool has_run) {
  const bool may_have_broken_views = job.kind == Job::Kind::kTruncate || job.kind == Job::Kind::kOverwrite;
  if (may_have_broken_views && context.LayoutOf(job.table).value_or(Layout()).live_table) {
    // A table that has lost its name must not stay blocked as well.
    if (absl::Status mended = PublishViews(context, job.table); !absl::IsFailedPrecondition(mended))
      ABSL_RETURN_IF_ERROR(mended);
  }
  job.state = has_run ? Job::State::kDone : Job::State::kCancelled;
  job.message = has_run ? "done" : "the engine has not carried the statement out, so nothing was changed";
  return context.Advance(job, has_run ? JobStep::kDone : JobStep::kNotRun);
}

absl::Status LeaveStatementOpen(const JobContext& context, Job& job, const absl::Status& cause) {
  ++context.services.failed_jobs;
  job.state = Job::State::kOpen;
  job.message = absl::StrCat(cause.message(), ". Job ", job.id, " will finish or undo the statement by itself");
  (absl::IsUnavailable(cause) ? context.Advance(job, job.step) : context.Release(job)).IgnoreError();
  return {cause.code(), job.message};
}

absl::StatusOr<ResultSet> RunForUser(const JobContext& context, std::string_view sql) {
  absl::StatusOr<ResultSet> result = context.warehouse.RunIn("", sql);
  if (result.ok() || IsFatal(result.status())) return result;
  return AsEngineError(result.status(), [](std::string_view message) { return std::string(message); });
}

absl::StatusOr<std::vector<std::unique_ptr<TableLocks::Ticket>>> LockMembers(const JobContext& context,
                                                                             const TableName& root) {
  std::vector<std::unique_ptr<TableLocks::Ticket>> locks;
  ABSL_ASSIGN_OR_RETURN(const Layout layout, context.LayoutOf(root));
  for (const TableName& member : layout.later_members) {
    ABSL_ASSIGN_OR_RETURN(locks.emplace_back(), context.Lock(member));
  }
  return locks;
}

}  // namespace seam
