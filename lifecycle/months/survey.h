// Looks at a month as it is now, and says what a move would take out of it and, unless it has to be written first, what
// it would bring in. Changes nothing.
#pragma once

#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "lifecycle/jobs/workshop.h"
#include "lifecycle/months/move_plan.h"

namespace seam {

// Fills in `plan`, whose month and cut-off are set, and leaves the `unsettled` hours out. Returns why there is nothing
// to do, or else the empty string.
absl::StatusOr<std::string> Survey(const Workshop& shop, const Job& job, const Layout& layout, const TableInfo& table,
                                   const std::set<std::string>& unsettled, MovePlan& plan);

// The hours of a merged month whose folders have files but no partition, as a write can leave them that was under way
// while they were dropped.
absl::StatusOr<Locations> FindOrphanedHours(const Workshop& shop, const TableInfo& table, const MergedMonth& month);

}  // namespace seam
