// VERIFY PARTITIONS: the catalog against the metastore, the files and the rows.
#pragma once

#include "absl/status/statusor.h"
#include "lifecycle/jobs/workshop.h"

namespace seam {

// One row for each finding: "ok" or "notice". If any is a problem, the statement fails and lists them.
absl::StatusOr<ResultSet> VerifyPartitions(const Workshop& shop, const TableName& name);

}  // namespace seam
