// The statements that only look.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "lifecycle/jobs/caller.h"
#include "lifecycle/jobs/workshop.h"
#include "rewriter/planner.h"

namespace seam {

// These need no engine.
ResultSet ShowPolicies(const Site& site);
ResultSet ShowJobs(const Site& site);

// As the never-merged table would list them.
absl::StatusOr<ResultSet> ShowLogicalPartitions(const Workshop& shop, const Command& command);
absl::StatusOr<ResultSet> ShowPhysicalPartitions(const Workshop& shop, const Command& command);

// Less seam's column and properties.
absl::StatusOr<ResultSet> ShowCreateTable(const Site& site, const Command& command, Caller& caller);

}  // namespace seam
