// Dropping partitions from the metastore while their files stay, which no engine offers for a table that owns its
// files.
//
// Such a partition is first *parked*: its location is set to a path of its own that holds nothing, and which the engine
// may then delete. The path has a name too long for local disks and HDFS, so that an INSERT which arrives meanwhile
// fails instead of landing there.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "lifecycle/jobs/workshop.h"

namespace seam {

// Safe to repeat. After a failure some may be gone and others parked: repeat it, or call Unpark.
absl::Status DetachPartitions(const Workshop& shop, const Job& job, const TableInfo& table,
                              const std::vector<Partition>& partitions, bool cancellable);

// Gives those that this job parked, and that still exist, their locations back.
absl::Status Unpark(const Workshop& shop, const Job& job, const TableInfo& table, const Locations& originals);

// Drops them as the engine would, with progress in the log.
absl::Status DropWithProgress(const Workshop& shop, const TableInfo& table, const std::vector<Partition>& partitions,
                              bool purge, bool cancellable);

// Deletes one of WorkFolder()'s folders, and their parent once it is empty.
absl::Status RemoveWorkFolder(Storage& storage, const Location& folder);

template <typename Map>
std::vector<Partition> KeysOf(const Map& by_partition) {
  std::vector<Partition> keys;
  keys.reserve(by_partition.size());
  for (const auto& entry : by_partition) keys.push_back(entry.first);
  return keys;
}

}  // namespace seam
