// Changes that were made to a table behind seam's back.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "lifecycle/jobs/workshop.h"

namespace seam {

// Whether the engine's description of an enrolled table is the one that its layout was made for.
bool StillMatches(const Layout& layout, const TableInfo& table);

// The table's partitions that look like months which somebody else has merged. They may be empty.
std::vector<Partition> FindStrayMonths(const Site& site, const Layout& layout,
                                       const std::vector<Partition>& partitions);

// For a table that does not match its layout, or bears a mark and has none. Brings the catalog up to date where that is
// safe, and otherwise fails with a way round.
absl::Status Reconcile(const Workshop& shop, const TableName& name);

}  // namespace seam
