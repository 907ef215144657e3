// How many files and bytes partitions hold. Nothing is known of those that seam cannot reach.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "absl/status/statusor.h"
#include "lifecycle/jobs/workshop.h"

namespace seam {

absl::StatusOr<std::optional<Volume>> VolumeOfMonth(const Workshop& shop, const Layout& layout,
                                                    const MergedMonth& month);

// At most `most` of them, spread evenly.
std::set<Partition> Sample(const std::set<Partition>& partitions, size_t most);

using Volumes = std::map<Partition, Volume>;

// For reports: it writes nothing.
absl::StatusOr<Volumes> LookAt(const Workshop& shop, const TableInfo& table, const std::set<Partition>& partitions);

// Of all `partitions`, if the others are like those of them that were looked at.
std::optional<Volume> Extrapolate(const Volumes& seen, const std::set<Partition>& partitions);

}  // namespace seam
