// CREATE TABLE, with or without a query, whose PARTITIONED BY has transforms.
#pragma once

#include "absl/status/statusor.h"
#include "lifecycle/jobs/caller.h"
#include "lifecycle/jobs/workshop.h"

namespace seam {

absl::StatusOr<ResultSet> CreateWithFields(const Workshop& shop, const Command& command, Caller& caller);

}  // namespace seam
