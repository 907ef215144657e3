// INSERT and LOAD DATA whose partitions may lie in a merged month. See rewriter/writes.h.
#pragma once

#include "absl/status/statusor.h"
#include "lifecycle/jobs/caller.h"
#include "lifecycle/jobs/workshop.h"
#include "rewriter/plan.h"

namespace seam {

absl::StatusOr<ResultSet> RunWrite(const Workshop& shop, const Command& command, Caller& caller);

// The same for an INSERT of seam's own into one member of a table with hidden partitioning, as it is stored.
absl::Status WriteMember(const Workshop& shop, const std::string& sql, const TableName& member, Caller& caller);

}  // namespace seam
