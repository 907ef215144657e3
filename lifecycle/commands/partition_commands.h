// The engine's statements about some or all partitions of a table that has merged months.
#pragma once

#include "absl/status/statusor.h"
#include "lifecycle/jobs/caller.h"
#include "lifecycle/jobs/workshop.h"
#include "rewriter/plan.h"

namespace seam {

// ADD PARTITION, ALTER TABLE ... PARTITION, and TRUNCATE.
absl::StatusOr<ResultSet> ChangePartitions(const Workshop& shop, const Command& command, Caller& caller);

// ANALYZE and DESCRIBE ... PARTITION. For a merged hour, they are about the partition that holds its month.
absl::StatusOr<ResultSet> InspectPartitions(const Workshop& shop, const Command& command, Caller& caller);

}  // namespace seam
