// Carries out SET PARTITION POLICY, which answers with one line of text in each row.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "lifecycle/jobs/job_context.h"
#include "rewriter/planner.h"

namespace seam {

// Returns `given`, and those of the earlier keys that it does not supersede.
Settings WithKeptSettings(Settings given, Settings earlier);

// Except for a user's own statement, the policy keeps its author.
enum class PolicyCause : uint8_t {
  kStatement,
  kRecovery,  // A lost catalog is being rebuilt. No name changes hands, and statistics are left for later.
  kMove,      // A user's statement is about to let rows leave their hours, so the layout must take effect.
};

// Also reads the table anew: its columns, its views, and months that were merged by hand.
absl::StatusOr<ResultSet> SetPolicy(const JobContext& outer, const Command& command,
                                    PolicyCause cause = PolicyCause::kStatement);

}  // namespace seam
