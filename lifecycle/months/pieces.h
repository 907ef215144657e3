// Moves pieces into and out of their tables, file by file, while writers that bypass seam may be at work on them. Only
// the recorded files ever move. Readers must not see the pieces meanwhile. Each function is safe to repeat.
#pragma once

#include <set>
#include <vector>

#include "absl/status/statusor.h"
#include "lifecycle/jobs/workshop.h"
#include "lifecycle/months/move_plan.h"

namespace seam {

// The storage of a folder that WorkFolder() named, or of anything in one.
absl::StatusOr<Storage*> StorageOfWork(const Workshop& shop, const Location& work);

// From aside into the table, as partitions.
absl::Status Publish(const Workshop& shop, const std::vector<Piece>& pieces);

// Records the files that writers have put beside those of each hour, for before any of those moves.
absl::Status NoteAddedFiles(const Workshop& shop, std::vector<Piece>& pieces);
// The hours in which such files still lie.
absl::StatusOr<std::set<Partition>> FindAppended(const Workshop& shop, const std::vector<Piece>& pieces);

// From the table to aside. With `detect_overwrites`, an hour that has lost a file or its partition is left as it is,
// and marked.
absl::Status SetAside(const Workshop& shop, std::vector<Piece>& pieces, bool detect_overwrites);

// After SetAside: drops the partitions that are empty, and never a file. Returns the hours that stay, because a writer
// has added files to them.
absl::StatusOr<std::set<Partition>> DetachEmptied(const Workshop& shop, const Job& job,
                                                  const std::vector<Piece>& pieces);

}  // namespace seam
