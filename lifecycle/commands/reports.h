// The statements that only look.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "lifecycle/jobs/caller.h"
#include "lifecycle/jobs/workshop.h"
#include "rewriter/planner.h"

namespace seam {

struct PolicySummary {
  const Layout* layout = nullptr;
  std::string columns;  // Or the partition fields.
  std::string format;
  int merged_months = 0;
  int archived_months = 0;
};

// One for each table that users know as enrolled.
std::vector<PolicySummary> SummarisePolicies(const Snapshot& snapshot);
// running, pending, done, failed or cancelled.
std::string_view StateOf(const Site& site, const Job& job);

// Those that are the user's own, and those of the tables that the engine lets the user describe.
absl::StatusOr<ResultSet> ShowPolicies(const Workshop& shop);
absl::StatusOr<ResultSet> ShowJobs(const Workshop& shop);

// As the never-merged table would list them.
absl::StatusOr<ResultSet> ShowLogicalPartitions(const Workshop& shop, const Command& command);
absl::StatusOr<ResultSet> ShowPhysicalPartitions(const Workshop& shop, const Command& command);

// Less seam's column and properties.
absl::StatusOr<ResultSet> ShowCreateTable(const Site& site, const Command& command, Caller& caller);

}  // namespace seam
