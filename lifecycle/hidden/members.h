// Statements on a table with hidden partitioning, as statements on each of its members.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "lifecycle/jobs/caller.h"
#include "lifecycle/jobs/workshop.h"

namespace seam {

using RunCommand = absl::FunctionRef<absl::StatusOr<ResultSet>(const Command&)>;

// Whether statements of this kind are about a table's partitions, and so about each member's.
bool IsForEachMember(Statement::Kind kind);

// Has `run` carry the statement out on the members that it applies to, and gives their rows together.
absl::StatusOr<ResultSet> RunOnMembers(const Workshop& shop, const Command& command, Caller& caller, RunCommand run);

// SET PARTITION POLICY on any table. The keys pass to its later members, if it turns out to have any.
absl::StatusOr<ResultSet> SetPolicyOfMembers(const Workshop& shop, const Command& command);

}  // namespace seam
