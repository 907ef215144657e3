// Deletes the directories of partitions that have been dropped WITH DATA: itself where seam reaches the storage, and
// otherwise by attaching them to a scratch table that owns its files and dropping them there.
#pragma once

#include <map>
#include <string>

#include "absl/status/status.h"
#include "lifecycle/jobs/workshop.h"

namespace seam {

// Safe to repeat. A directory that a partition has come to use meanwhile is kept. With `engine_has_deleted`, only what
// the engine left behind is seen to. Sets each partition's outcome.
absl::Status DeleteDirectories(const Workshop& shop, const Job& job, const TableInfo& table, const Locations& dropped,
                               bool purge, bool engine_has_deleted, std::map<Partition, std::string>& outcomes);

}  // namespace seam
