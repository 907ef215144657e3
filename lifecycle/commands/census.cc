#include "lifecycle/commands/census.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"

namespace seam {

absl::StatusOr<std::vector<TableInfo>> DescribeTables(const Workshop& shop, std::string_view database) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<TableName> names, shop.warehouse.ListTables(database));
  std::vector<TableInfo> tables;
  for (const TableName& name : names) {
    ABSL_RETURN_IF_ERROR(shop.CheckCancelled());
    if (IsScratchTable(name)) continue;
    absl::StatusOr<TableInfo> table = shop.warehouse.Describe(name);
    if (absl::IsUnavailable(table.status())) return table.status();
    if (!table.ok() && !absl::IsNotFound(table.status()))
      shop.observer.Log(absl::StrCat("Warning: cannot look at ", name, ": ", table.status().message().substr(0, 200)));
    if (table.ok() && !table->is_view) tables.push_back(*std::move(table));
  }
  return tables;
}

}  // namespace seam
