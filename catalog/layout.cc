#include "catalog/layout.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"

namespace seam {
namespace {

absl::Status CheckColumns(const TableInfo& table, const Policy& policy) {
  if (FindColumn(table.partition_columns, policy.original_column)) {
    return absl::InvalidArgumentError(
        absl::StrCat("original_column cannot be the partition column ", policy.original_column));
  }
  if (const auto original = FindColumn(table.data_columns, policy.original_column)) {
    const Column& column = table.data_columns[*original];
    const bool digits_only = policy.time_columns.size() == 1 && policy.format.find('-') == std::string::npos;
    if (column.type != "string" && !(digits_only && (column.type == "int" || column.type == "bigint"))) {
      return absl::InvalidArgumentError(absl::StrCat("the column ", column.name, " is ", column.type,
                                                     ", so it cannot be the original_column; name another"));
    }
  }
  if (policy.time_column.empty()) return absl::OkStatus();
  const auto time = FindColumn(table.data_columns, policy.time_column);
  if (!time || !table.data_columns[*time].type.starts_with("timestamp")) {
    return absl::InvalidArgumentError(
        absl::StrCat("time_column must name a TIMESTAMP column of the table, and ", policy.time_column, " is not one"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Layout> Layout::Create(const TableInfo& table, Policy policy) {
  Layout layout;
  ABSL_ASSIGN_OR_RETURN(layout.time, TimeScheme::Create(table.partition_columns, policy.time_columns, policy.format));
  ABSL_RETURN_IF_ERROR(CheckColumns(table, policy));
  layout.name = table.name;
  layout.location = table.location;
  layout.created = table.created;
  layout.data_columns = table.data_columns;
  layout.partition_columns = table.partition_columns;
  if (const std::optional<size_t> original = FindColumn(table.data_columns, policy.original_column)) {
    layout.has_original_column = true;
    layout.original_type = table.data_columns[*original].type;
    layout.data_columns.erase(layout.data_columns.begin() + static_cast<ptrdiff_t>(*original));
  }
  layout.reserves_values = policy.in_place;
  layout.policy = std::move(policy);
  return layout;
}

std::vector<Column> Layout::Columns() const {
  std::vector<Column> columns = data_columns;
  columns.insert(columns.end(), partition_columns.begin(), partition_columns.end());
  return columns;
}

const Column& Layout::TimeColumn() const {
  return data_columns.at(FindColumn(data_columns, policy.time_column).value_or(data_columns.size()));
}

std::set<TableName> Layout::TiersInUse() const {
  std::set<TableName> tiers;
  for (const auto& [month, merged] : months) tiers.insert(merged.table);
  tiers.erase(name);
  return tiers;
}

bool Layout::IsUnsettled(Month month) const {
  return moving == month || std::ranges::any_of(hidden_hours, [&](const std::string& hour) {
           return time.MonthOfOriginal(hour) == month;
         });
}

bool Layout::NeedsRewrite() const {
  return reserves_values || has_original_column || !months.empty() || !hidden_hours.empty();
}

}  // namespace seam
