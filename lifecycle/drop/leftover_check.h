// Keeps an INSERT INTO from bringing back, unannounced, the rows of a partition that was dropped without its files.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "grammar/ast.h"
#include "lifecycle/jobs/workshop.h"

namespace seam {

// For an INSERT INTO with this PARTITION clause. Fails if it names a partition whose old files would come back; returns
// a warning if it might reach one, and otherwise the empty string.
absl::StatusOr<std::string> CheckLeftovers(const Workshop& shop, const TableName& name, const PartitionFilter& spec);

}  // namespace seam
