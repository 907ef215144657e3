// UNSET PARTITION POLICY, which with RESTORE splits the merged months first. It answers with one line of text a row.
#pragma once

#include "absl/status/statusor.h"
#include "lifecycle/jobs/workshop.h"
#include "rewriter/plan.h"

namespace seam {

absl::StatusOr<ResultSet> UnsetPolicy(const Workshop& shop, const Command& command);

}  // namespace seam
