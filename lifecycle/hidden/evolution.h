// Changes how a table's new rows are partitioned. Those that it has stay where they are: each spec has a stored table
// of its own, a member, and the table shows the rows of them all.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "lifecycle/jobs/caller.h"
#include "lifecycle/jobs/workshop.h"

namespace seam {

// ADD, DROP and REPLACE PARTITION FIELD, on any plain Parquet or ORC table. It is enrolled if need be.
absl::StatusOr<ResultSet> ChangeFields(const Workshop& shop, const Command& command, Caller& caller);

// Has new rows partitioned in the zone that the table's policy now names. Returns what was done, or the empty string.
absl::StatusOr<std::string> FollowTimezone(const Workshop& shop, const TableName& table, const Dialect& dialect);

}  // namespace seam
