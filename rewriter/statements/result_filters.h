// Takes seam's columns, properties and tables out of what engines say about tables.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "catalog/model/snapshot.h"
#include "rewriter/dialect/dialect.h"
#include "rewriter/statements/table_listing.h"

namespace seam {

// Sees the rows of one result in order. It may change a row, and returns whether to keep it. The snapshot or the layout
// that it was made with must outlive it.
using RowFilter = std::function<bool(std::vector<std::optional<std::string>>& row)>;

// Returns the filter for DESCRIBE in all its forms, and for SHOW COLUMNS.
RowFilter FilterDescription(const Layout& layout);
// Returns the filter for SHOW TABLES or, with `lists_views`, for SHOW VIEWS.
RowFilter FilterNames(const Snapshot& snapshot, std::string database, bool lists_views);
// Returns the filter for SHOW TABLE EXTENDED.
RowFilter FilterExtendedList(const Snapshot& snapshot, std::string database, TableListing listing);
// These return the filters for the calls GetTables and GetColumns.
RowFilter FilterGetTables(TableListing listing);
RowFilter FilterGetColumns(const Snapshot& snapshot, TableListing listing);

// Filters the text that SHOW CREATE TABLE gives.
std::string FilterCreateStatement(const std::string& sql, const Layout& layout, const Dialect& dialect);

}  // namespace seam
