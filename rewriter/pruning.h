// Conditions on partition columns that follow from a restriction on the columns which they are derived from: the
// sources of hidden fields, and the policy's time_column. Each is an inclusive projection, which the engine folds to
// constants.
//
//   udt < '2022-01-01'
//   udt_day <= <the day, in the table's zone, of the last instant before that>
#pragma once

#include <cstdint>
#include <string>

#include "catalog/layout.h"
#include "rewriter/dialect.h"
#include "rewriter/restriction.h"

namespace seam {

enum class Level : uint8_t {
  kPartitions,  // The table's own.
  kMonths,      // The partitions of merged months.
  kMergedRows,  // The rows in those, by their original column.
};

// Empty if nothing follows. `follows_time_column` says whether that may be relied on for these rows.
std::string PruningSql(const Restriction& restriction, const Layout& layout, const Dialect& dialect, Level level,
                       bool follows_time_column);

}  // namespace seam
