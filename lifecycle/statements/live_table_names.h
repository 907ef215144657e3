// Renames an enrolled table at the engine, for the view layout. Names are as the engine has them, and the caller holds
// the table's lock.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "lifecycle/jobs/job_context.h"

namespace seam {

// Returns nothing if no table or view has the name.
absl::StatusOr<std::optional<TableInfo>> LookUp(const JobContext& context, const TableName& name);
bool IsEnrolledTable(const std::optional<TableInfo>& found);

absl::Status CheckMayRenameInPlace(const JobContext& context, const Layout& layout, const TableName& to);
// Gives the table the name `to` unless it has that already, and leaves it with the folder `root`. An engine would move
// the folder of a table that it manages, and a writer by path would then make the old one again. A failure that is not
// fatal leaves the table as it was.
absl::Status RenameInPlace(const JobContext& context, const Job& job, const TableName& from, const TableName& to,
                           const Location& root);

// These serve RENAME under the view layout, where the table is to be called `name`.
absl::Status CheckMayRenameView(const JobContext& context, const Layout& layout, const TableName& name);
// Has the live table follow the view, which has the new name already, and returns what it is called now. A managed
// table's folder follows too, as it would at the engine. It is safe to repeat.
absl::StatusOr<TableName> MoveLiveTable(const JobContext& context, const Job& job, const Layout& layout,
                                        const TableName& name);

}  // namespace seam
