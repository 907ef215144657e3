// INSERT and LOAD DATA whose partitions may lie in a merged month. See rewriter/writes.h.
#pragma once

#include "absl/status/statusor.h"
#include "lifecycle/jobs/caller.h"
#include "lifecycle/jobs/workshop.h"
#include "rewriter/plan.h"

namespace seam {

absl::StatusOr<ResultSet> RunWrite(const Workshop& shop, const Command& command, Caller& caller);

}  // namespace seam
