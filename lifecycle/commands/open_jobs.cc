#include "lifecycle/commands/open_jobs.h"

#include <algorithm>

#include "absl/functional/function_ref.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "lifecycle/drop/drop_job.h"
#include "lifecycle/jobs/scratch_table.h"
#include "lifecycle/months/move_job.h"

namespace seam {

absl::Status ResumeJob(const Workshop& shop, const Job& job, absl::Duration patience) {
  if (job.kind == Job::Kind::kWrite) return DropScratchTable(shop, job);
  // Undoing a job that has since been finished would remove the only copy of its rows.
  ABSL_RETURN_IF_ERROR(shop.CheckCurrent(job.table));
  shop.observer.Follow(job);
  if (job.kind != Job::Kind::kDrop) return ResumeMove(shop, job, patience);
  ABSL_ASSIGN_OR_RETURN(DropPlan plan, LoadDropPlan(shop.site.journal, job));
  return ResumeDrop(shop, job, plan);
}

absl::Status FinishJobs(const Workshop& shop, const TableName& table, absl::Duration patience,
                        absl::FunctionRef<bool(const Job&)> in_the_way) {
  for (const Job& job : shop.site.journal.OpenJobs(table)) {
    if (!in_the_way(job)) continue;
    shop.observer.Log(absl::StrCat("Finishing job ", job.id, " first"));
    ABSL_RETURN_IF_ERROR(ResumeJob(shop, job, patience));
  }
  if (std::ranges::none_of(shop.site.journal.OpenJobs(table), in_the_way)) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the clean-up of an earlier job on this month still waits for a running statement. Try again when that has "
      "ended");
}

absl::Status FinishJobsOn(const Workshop& shop, const TableName& table, Month month, absl::Duration patience) {
  return FinishJobs(shop, table, patience, [month](const Job& job) {
    return job.kind == Job::Kind::kDrop || job.subject == MonthName(month);
  });
}

absl::Status FinishAllJobs(const Workshop& shop, const TableName& table) {
  return FinishJobs(shop, table, absl::InfiniteDuration(), [](const Job&) { return true; });
}

}  // namespace seam
