// Keeps the views over all tiers up to date: <t>_all and, under the view layout, the one with the table's own name.
// Each function takes any member of a table.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "lifecycle/jobs/job_context.h"

namespace seam {

// Says what happens if nothing has the name of a table under the view layout. Whoever has dropped the view may be about
// to use the name, so only a user's statement about the layout makes the view again.
enum class MissingView : uint8_t { kFails, kIsCreated };

// Brings the views up to the catalog.
absl::Status PublishViews(const JobContext& context, const TableName& table, MissingView missing = MissingView::kFails);
// Has them show these layouts, which are those of a table's members.
absl::Status WriteViews(const JobContext& context, const std::vector<const Layout*>& members, MissingView missing);
// Has the views of a table under the view layout fail, for a time in which they would show a wrong mix of rows.
// PublishViews mends them.
absl::Status BreakViews(const JobContext& context, const Layout& layout);
// Drops the views of a table that has gone or is going, and its own epoch tables.
absl::Status DropViews(const JobContext& context, const Layout& layout);

// Fails, with the ways out, if the table is under the view layout and its name is no longer that of seam's view.
absl::Status CheckHasItsName(const JobContext& context, const TableName& table);
// Fails if the metastore would not take the view's text once `changed` is committed.
absl::Status CheckViewFits(const JobContext& context, const Layout& changed, const Job& job);

// Adds an epoch, whose table the next PublishViews makes. It does not commit the layout.
void AddEpoch(const JobContext& context, Layout& layout);
bool IsEpochTable(const TableName& table);
// Drops the member's epochs that are older than `kept`, or else all of them, and commits that. The caller holds its
// lock.
absl::Status DropEpochs(const JobContext& context, const TableName& member, const std::optional<TableName>& kept);

}  // namespace seam
