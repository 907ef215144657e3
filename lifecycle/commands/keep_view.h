// Carries out UNSET PARTITION POLICY KEEP VIEW. The months stay merged, and the view stays over them, so the table is
// right without seam.
#pragma once

#include "absl/status/statusor.h"
#include "lifecycle/jobs/job_context.h"

namespace seam {

// It logs what stays. A table under another layout gets the view layout first.
absl::Status UnsetAndKeepView(const JobContext& context, const TableName& table, bool dry_run);

}  // namespace seam
