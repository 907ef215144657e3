// Reads what engines print about tables. Their layouts differ in detail, and each function takes them all.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "catalog/model/policy.h"
#include "catalog/model/table.h"
#include "lifecycle/engine/warehouse.h"
#include "wire/result_set.h"

namespace seam {

// This property marks the views that seam has made.
inline constexpr std::string_view kViewMark = "seam.view_of";

// Returns a cell without the padding that Hive adds. It is empty for NULL, and for a column that the row lacks.
std::string Cell(const ResultSet::Row& row, size_t column);

// Represents the result of DESCRIBE FORMATTED.
struct Description {
  std::vector<Column> data_columns;
  std::vector<Column> partition_columns;
  Settings details;           // Holds "location", "table type" and Hive's table parameters, under keys in lower case.
  Settings defaults;          // It is keyed by lower-cased column.
  Settings serde_properties;  // Only Hive fills these in. Spark lists them in one of the details.

  explicit Description(const ResultSet& result);
  std::string Detail(std::initializer_list<std::string_view> keys) const;
  TableInfo AsTable(const TableName& name) const;
  std::string ViewText() const { return Detail({"view text", "expanded query", "view expanded text"}); }
};

// Returns the locations that the plan of a scan over all of `partitions` shows for certain. It may show none.
Locations LocationsInPlan(const ResultSet& plan, const TableInfo& table, const std::vector<Partition>& partitions);

// Reads the result of SHOW PARTITIONS.
absl::StatusOr<std::vector<Partition>> PartitionsIn(const ResultSet& result, const TableInfo& table,
                                                    const Dialect& dialect);

// Reads Impala's SHOW PARTITIONS, which has a column for each key.
Locations LocationsInPartitionTable(const ResultSet& result, const TableInfo& table);

}  // namespace seam
