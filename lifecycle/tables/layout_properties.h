// Records a layout at the engine, in the table's own properties.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "lifecycle/jobs/job_context.h"
#include "lifecycle/tables/reader_views.h"

namespace seam {

// Writes them as the user, so the engine decides whether they may change the table's policy.
absl::Status WriteLayoutProperties(Warehouse& warehouse, const Layout& layout);
// Leaves the layout under keys that mark no enrolment, and from which SET PARTITION POLICY can take the table in again.
absl::Status RetireLayoutProperties(const JobContext& context, const Layout& layout);
absl::Status RemoveLayoutProperties(Warehouse& warehouse, const TableName& table);
// Puts back the layout that is among the table's earlier `properties`, if there is one.
absl::Status RestoreLayoutProperties(Warehouse& warehouse, const TableName& table, Settings properties);
// Returns nothing if the table's properties hold no layout, or only one that was copied from another table.
absl::StatusOr<std::optional<Layout>> ReadLayoutProperties(Warehouse& warehouse, const TableName& table);

// Does the same, whichever table it was written for.
absl::StatusOr<std::optional<Layout>> ReadAnyLayoutProperties(Warehouse& warehouse, const TableName& table);

// Brings the table's properties and its views up to the catalog's layout.
absl::Status PublishLayout(const JobContext& context, const TableName& table,
                           MissingView missing = MissingView::kFails);

}  // namespace seam
