#include "lifecycle/months/quarantine.h"

#include "absl/status/status_macros.h"
#include "lifecycle/jobs/detach.h"
#include "lifecycle/months/pieces.h"

namespace seam {

bool IsQuarantineOver(const Site& site, const Job& job, absl::Time now) {
  if (!job.quarantined) return false;
  const std::shared_ptr<const Snapshot> snapshot = site.catalog.snapshot();
  const Layout* layout = snapshot->Find(job.table);
  const absl::StatusOr<Age> recorded = Age::Parse(job.keep_originals);
  const Age keep = layout != nullptr ? layout->policy.keep_originals : recorded.value_or(Policy().keep_originals);
  return absl::ToCivilSecond(*job.quarantined, absl::UTCTimeZone()) <=
         keep.Before(absl::ToCivilSecond(now, absl::UTCTimeZone()));
}

absl::Status EmptyQuarantine(const Workshop& shop, std::string_view job_id) {
  for (Job& job : shop.site.journal.Jobs([job_id](const Job& each) { return each.id == job_id && each.quarantined; })) {
    ABSL_ASSIGN_OR_RETURN(const MovePlan plan, LoadMovePlan(shop.site.journal, job));
    for (const Location& folder : plan.quarantines) {
      ABSL_ASSIGN_OR_RETURN(Storage* const storage, StorageOfWork(shop, folder));
      ABSL_RETURN_IF_ERROR(RemoveWorkFolder(*storage, folder));
    }
    job.quarantined.reset();
    ABSL_RETURN_IF_ERROR(shop.Advance(job, "emptied"));
  }
  return absl::OkStatus();
}

}  // namespace seam
