// The statements that only look.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "lifecycle/jobs/caller.h"
#include "lifecycle/jobs/workshop.h"
#include "rewriter/planner.h"

namespace seam {

// Those that are the user's own, and those of the tables that the engine lets the user describe.
absl::StatusOr<ResultSet> ShowPolicies(const Workshop& shop);
absl::StatusOr<ResultSet> ShowJobs(const Workshop& shop);

// As the never-merged table would list them.
absl::StatusOr<ResultSet> ShowLogicalPartitions(const Workshop& shop, const Command& command);
absl::StatusOr<ResultSet> ShowPhysicalPartitions(const Workshop& shop, const Command& command);

// Less seam's column and properties.
absl::StatusOr<ResultSet> ShowCreateTable(const Site& site, const Command& command, Caller& caller);

}  // namespace seam
