// MERGE, ARCHIVE, SPLIT and RESTORE PARTITIONS, and APPLY PARTITION POLICY. Each month is a job of its own, and others
// may have the table in between. One row for each.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "lifecycle/jobs/workshop.h"
#include "lifecycle/months/move_job.h"
#include "rewriter/planner.h"

namespace seam {

absl::StatusOr<ResultSet> MoveMonths(const Workshop& shop, const Command& command);

// `may_go_on` is asked before each month.
absl::StatusOr<ResultSet> ApplyPolicy(const Workshop& shop, const TableName& table, bool dry_run,
                                      absl::FunctionRef<bool()> may_go_on);

absl::StatusOr<ResultSet> RunMoves(const Workshop& shop, const TableName& table,
                                   const std::vector<MoveRequest>& requests, bool dry_run,
                                   absl::FunctionRef<bool()> may_go_on);

}  // namespace seam
