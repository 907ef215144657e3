// Writes conditions and values over a table's time columns.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/model/time_scheme.h"

namespace seam {

std::vector<std::string> TimeColumnNames(const TimeScheme& time, std::string_view prefix = "");

// Returns a row's original, from its time columns.
std::string OriginalSql(const TimeScheme& time);
// Does the same in TimeScheme::format(), where nested columns are padded.
std::string SortableOriginalSql(const TimeScheme& time);
// Returns the hour that `values` spell, in that format.
std::string SortableSql(const TimeScheme& time, const std::vector<std::string>& values);

// Returns a condition that is true, and never NULL, for the partitions that are hours.
std::string IsHourSql(const TimeScheme& time);
// The values of `sortable` must be hours. A long run of them takes as little text as two.
std::string IsInRangesSql(const TimeScheme& time, const std::string& sortable, const std::vector<Period>& ranges);
// Returns bare comparisons, which a metastore can prune by, that hold for every hour from the first to the last.
std::string CoveringSql(const TimeScheme& time, Hour first, Hour last);
// Returns a condition that is true for the table's own partitions of these hours.
std::string IsAmongHoursSql(const TimeScheme& time, const std::set<std::string>& originals);
// Returns one that is true, and never NULL, for all of its other partitions.
std::string IsNotAmongHoursSql(const TimeScheme& time, const std::set<std::string>& originals);

// Returns a condition that is true for the partitions of one generation.
std::string IsGenerationSql(const TimeScheme& time, Generation generation);
// Returns a condition that is true for the partitions that seam reserves for months.
std::string IsReservedSql(const TimeScheme& time);

}  // namespace seam
