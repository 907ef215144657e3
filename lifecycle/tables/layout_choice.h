// No layout that merges suits both the readers and the writers that bypass seam, so seam chooses none by itself. These
// tell whether a table's rows may leave their hours, and word the choice and its consequences for an admin.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "lifecycle/jobs/job_context.h"

namespace seam {

// Returns whether a layout is stated for the table and has taken effect, which only a user's statement brings about.
bool MayRowsLeave(const Layout& root, const JobConfig& config);
// Fails unless that holds for the table, or for the one that it is a member of.
absl::Status CheckRowsMayLeave(const JobServices& services, const TableName& table);

// Returns the error that gives the choice.
absl::Status RefuseUnstatedLayout(const TableName& table, const Policy& policy);

// Returns the layout that the table has, or else the one that it will get, or else "none".
std::string_view ShownLayout(const Layout& root, const JobConfig& config);
// Says why no further month leaves a table that has merged months or an age for merging. It is empty otherwise.
std::string LayoutProblem(const Layout& root, const JobConfig& config);

// Returns notes on what readers and writers that bypass seam will meet.
std::vector<std::string> BypassNotes(const Layout& layout);
// Returns notes on who must do what when the table gets `stored` as its name at the engine.
std::vector<std::string> HandoverNotes(const Layout& layout, const TableName& stored);

}  // namespace seam
