// Gets logical partitions out of their merged months, so that the engine can work on them. The caller holds the table's
// lock for all of these.
#pragma once

#include <map>
#include <set>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "lifecycle/jobs/workshop.h"
#include "lifecycle/months/move_plan.h"

namespace seam {

using PartitionChoice = absl::FunctionRef<bool(const Partition&)>;

// The chosen among the partitions that merged months show. Fails if that is part of a month whose hours are lost.
absl::StatusOr<std::map<Month, std::set<Partition>>> ChooseMerged(const Workshop& shop, const TableName& table,
                                                                  PartitionChoice wanted);

// Afterwards no job is open on a chosen partition's month, and no hour is hidden that could be among the chosen.
absl::Status Settle(const Workshop& shop, const TableName& table, PartitionChoice wanted);

// Afterwards the chosen, with the other partitions of their hours, are partitions of the table itself. No row changes.
absl::Status Extract(const Workshop& shop, const TableName& table, PartitionChoice wanted);

// Takes what merged months hold of the chosen out of the table, by writing those months anew. Returns the outcome for
// each. Partitions of the table itself stay.
absl::StatusOr<std::map<Partition, std::string>> Discard(const Workshop& shop, const TableName& table,
                                                         PartitionChoice wanted, Erasure erasure);

}  // namespace seam
