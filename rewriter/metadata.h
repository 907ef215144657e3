// Takes seam's columns, properties and tables out of what engines say about tables.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "catalog/snapshot.h"
#include "rewriter/dialect.h"

namespace seam {

// Sees the rows of one result in order. It may change a row, and returns whether to keep it. The snapshot or the layout
// that it was made with must outlive it.
using RowFilter = std::function<bool(std::vector<std::optional<std::string>>& row)>;

// DESCRIBE in all its forms, and SHOW COLUMNS.
RowFilter FilterDescription(const Layout& layout);
// SHOW TABLES, SHOW VIEWS and SHOW TABLE EXTENDED.
RowFilter FilterTableList(const Snapshot& snapshot, std::string database);
// The calls GetTables and GetColumns.
RowFilter FilterGetTables(const Snapshot& snapshot);
RowFilter FilterGetColumns(const Snapshot& snapshot);

// What SHOW CREATE TABLE gives.
std::string FilterCreateStatement(const std::string& sql, const Layout& layout, const Dialect& dialect);

}  // namespace seam
