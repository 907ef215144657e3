// The end of the files that a job replaced or expired.
#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "lifecycle/jobs/workshop.h"

namespace seam {

// Whether the job has files in quarantine that have been there for keep_originals.
bool IsQuarantineOver(const Site& site, const Job& job, absl::Time now);

// Deletes them for good. Safe to repeat.
absl::Status EmptyQuarantine(const Workshop& shop, std::string_view job_id);

}  // namespace seam
