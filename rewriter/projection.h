// Which merged months a filter can match.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "catalog/layout.h"
#include "rewriter/filter.h"

namespace seam {

// The months of `layout` that may hold a row matching `filter`. Never omits one that does; may include one that does
// not.
std::vector<const MergedMonth*> ProjectInclusive(const Filter& filter, const Layout& layout);

// Whether the condition is known to be the same for every hour of the month.
bool IsUniform(const Formula& condition, const MergedMonth& month, const TimeScheme& time);

// For each month, a constant SQL condition that is true if it may hold a matching row, from the comparisons that seam
// leaves to the engine. Empty if there are none.
//
//   dt >= date_format(current_date - 7, 'yyyyMMddHH')
//   '2018013123' >= date_format(current_date - 7, 'yyyyMMddHH')
std::vector<std::string> EngineBounds(const Filter& filter, const std::vector<const MergedMonth*>& months,
                                      const TimeScheme& time, std::string_view sql);

}  // namespace seam
