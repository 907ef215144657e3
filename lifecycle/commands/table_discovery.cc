#include "lifecycle/commands/table_discovery.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"

namespace seam {

absl::StatusOr<std::vector<TableInfo>> DescribeTables(const JobContext& context, std::string_view database) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<TableName> names, context.warehouse.ListTables(database));
  const std::shared_ptr<const Snapshot> snapshot = context.services.catalog.snapshot();
  std::vector<TableInfo> tables;
  for (const TableName& name : names) {
    ABSL_RETURN_IF_ERROR(context.CheckCancelled());
    // A live table is described under its view's name.
    const Layout* owner = snapshot->FindOwner(name);
    if (IsScratchTable(name) || (owner != nullptr && owner->live_table == name)) continue;
    absl::StatusOr<TableInfo> table = context.warehouse.Describe(name);
    if (absl::IsUnavailable(table.status())) return table.status();
    if (!table.ok() && !absl::IsNotFound(table.status()))
      context.observer.Log(
          absl::StrCat("Warning: cannot look at ", name, ": ", table.status().message().substr(0, 200)));
    if (table.ok() && !table->is_view) tables.push_back(*std::move(table));
  }
  return tables;
}

}  // namespace seam
