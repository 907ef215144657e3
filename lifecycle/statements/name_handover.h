// Hands a table's name over to a view, or back, with no copy of data. The journal records these steps:
//
//   run      The engine renames the table, which keeps its folder. A view that is going is dropped first.
//   renamed  The catalog has the new name. The views are written.
//
// Statements through seam wait meanwhile. Readers that bypass seam get an error, and never a part of the rows. The
// caller holds the table's lock for all of these.
#pragma once

#include "absl/status/statusor.h"
#include "lifecycle/jobs/job_context.h"

namespace seam {

// Fails if the table has a month whose hours no view can give to every engine.
absl::Status CheckViewIsExact(const Layout& layout);

// `stored` is the name that the table is to have at the engine: that of its live table, or its own.
absl::Status CheckMayHandOver(const JobContext& context, const Layout& layout, const TableName& stored);
absl::Status HandOverName(const JobContext& context, const TableName& table, const TableName& stored);
absl::Status ResumeHandover(const JobContext& context, Job job);

// Returns the name that an enrolled table has at the engine, also where the catalog lacks the table or is out of date.
absl::StatusOr<TableName> FindStoredName(const JobContext& context, const TableName& table);

}  // namespace seam
