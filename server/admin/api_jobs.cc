#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "lifecycle/commands/reports.h"
#include "server/admin/api.h"
#include "server/admin/messages.h"

namespace seam::api {
namespace {

constexpr absl::Duration kWatchInterval = absl::Milliseconds(200);

// The engine does not say how far a copy has come, so each step has a rough share of a job's time.
int PercentOf(const Job& job) {
  if (job.state == Job::State::kDone) return 100;
  static const auto* const kReached =
      new std::map<std::string, int>{{"stage", 10},  {"publish", 45},  {"switched", 65}, {"quarantine", 70},
                                     {"detach", 80}, {"revealed", 95}, {"drop", 10},     {"delete", 70}};
  return kReached->contains(job.step) ? kReached->at(job.step) : 0;
}

pb::Job Describe(const Site& site, const Job& job) {
  pb::Job shown;
  shown.set_id(job.id);
  shown.set_table(job.table.ToString());
  shown.set_action(NameOf(job.kind));
  shown.set_subject(Text(job.subject));
  shown.set_state(StateOf(site, job));
  shown.set_step(job.step);
  shown.set_percent(PercentOf(job));
  shown.set_user(Text(job.user));
  *shown.mutable_started() = TimestampOf(job.started);
  *shown.mutable_updated() = TimestampOf(job.updated);
  shown.set_message(Text(job.message));
  return shown;
}

// Nothing for all tables.
absl::StatusOr<std::optional<TableName>> TableOf(AdminCall& call, const pb::JobsRequest& request) {
  if (request.id().empty() && request.table().empty()) return std::nullopt;
  ABSL_ASSIGN_OR_RETURN(const pb::JobList named, request.id().empty() ? pb::JobList() : ListJobs(call, request));
  ABSL_ASSIGN_OR_RETURN(const TableName table,
                        TableNamed(named.jobs().empty() ? request.table() : named.jobs(0).table()));
  return call.site().catalog.snapshot()->RootOf(table);
}

}  // namespace

absl::StatusOr<pb::JobList> ListJobs(AdminCall& call, const pb::JobsRequest& request) {
  ABSL_ASSIGN_OR_RETURN(const TableName table, request.table().empty() ? TableName() : TableNamed(request.table()));
  const std::shared_ptr<const Snapshot> snapshot = call.site().catalog.snapshot();
  const std::vector<Job> jobs = call.site().journal.Jobs([&](const Job& job) {
    return (request.id().empty() || job.id == request.id()) &&
           (request.table().empty() || snapshot->RootOf(job.table) == table);
  });
  if (jobs.empty() && !request.id().empty()) return absl::NotFoundError(absl::StrCat("there is no job ", request.id()));
  pb::JobList list;
  int64_t ended = 0;
  for (const Job& job : jobs | std::views::reverse) {
    if (job.state == Job::State::kOpen || request.limit() <= 0 || ++ended <= request.limit())
      *list.add_jobs() = Describe(call.site(), job);
  }
  return list;
}

absl::Status WatchJobs(AdminCall& call, const pb::JobsRequest& request, Stream<pb::JobList> send) {
  std::optional<std::string> sent;
  while (!call.IsCancelled()) {
    ABSL_ASSIGN_OR_RETURN(const pb::JobList list, ListJobs(call, request));
    if (std::string bytes = list.SerializeAsString(); std::exchange(sent, bytes) != bytes) send(list);
    // Between two months of one statement no job is open, and the table is still busy.
    const auto is_at_work = [&](const pb::Job& job) {
      return IsOpen(job) ||
             (request.id().empty() && call.site().locks.IsBusy(TableNamed(job.table()).value_or(TableName())));
    };
    if (!request.follow() && std::ranges::none_of(list.jobs(), is_at_work)) return absl::OkStatus();
    absl::SleepFor(kWatchInterval);
  }
  return absl::CancelledError("seam is stopping, or the caller has gone");
}

absl::StatusOr<pb::Status> PauseJobs(AdminCall& call, const pb::JobsRequest& request) {
  ABSL_RETURN_IF_ERROR(call.CheckMayChange());
  ABSL_ASSIGN_OR_RETURN(const std::optional<TableName> table, TableOf(call, request));
  if (table && call.site().catalog.snapshot()->Find(*table) == nullptr)
    return absl::NotFoundError(absl::StrCat(*table, " has no partition policy"));
  ABSL_RETURN_IF_ERROR(call.site().controls.Pause(table, call.user()));
  ABSL_RETURN_IF_ERROR(
      call.Audit({.action = "jobs.pause", .table = table.value_or(TableName()), .statement = "seam admin jobs pause"}))
          .SetPrepend()
      << "paused, but ";
  return GetStatus(call, {});
}

absl::StatusOr<pb::Status> ResumeJobs(AdminCall& call, const pb::JobsRequest& request) {
  ABSL_RETURN_IF_ERROR(call.CheckMayChange());
  ABSL_ASSIGN_OR_RETURN(const std::optional<TableName> table, TableOf(call, request));
  if (table && !call.site().controls.IsPaused(*table))
    return absl::FailedPreconditionError(absl::StrCat("no admin has paused ", *table));
  ABSL_RETURN_IF_ERROR(call.site().controls.Resume(table));
  ABSL_RETURN_IF_ERROR(
      call.Audit(
          {.action = "jobs.resume", .table = table.value_or(TableName()), .statement = "seam admin jobs resume"}))
          .SetPrepend()
      << "resumed, but ";
  return GetStatus(call, {});
}

absl::StatusOr<pb::JobList> CancelJob(AdminCall& call, const pb::JobsRequest& request) {
  ABSL_RETURN_IF_ERROR(call.CheckMayChange());
  if (request.id().empty()) return absl::InvalidArgumentError("name the job by its id");
  ABSL_ASSIGN_OR_RETURN(const std::optional<TableName> table, TableOf(call, request));
  ABSL_RETURN_IF_ERROR(call.site().controls.Cancel(call.site().journal, request.id(), call.user()));
  ABSL_RETURN_IF_ERROR(call.Audit({.action = "jobs.cancel",
                                   .table = table.value_or(TableName()),
                                   .job = request.id(),
                                   .statement = "seam admin jobs cancel"}))
          .SetPrepend()
      << "cancelled, but ";
  return ListJobs(call, request);
}

}  // namespace seam::api
