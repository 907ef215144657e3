// Rows that the table no longer shows, and that files of seam's still hold.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "lifecycle/jobs/workshop.h"
#include "rewriter/plan.h"

namespace seam {

struct OldCopy {
  std::string month;
  std::string description;
  bool is_superseded = false;  // It is known to hold rows that have since been overwritten or dropped.
};

// The caller holds the table's lock.
absl::StatusOr<std::vector<OldCopy>> FindOldCopies(const Workshop& shop, const Layout& layout);

// PURGE PARTITIONS: deletes them for good. One row for each.
absl::StatusOr<ResultSet> PurgeOldCopies(const Workshop& shop, const Command& command);

}  // namespace seam
