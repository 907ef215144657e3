// A comparison on a date or a timestamp as a range of its column. The bound stays an expression for the engine, which
// alone knows the session's zone and the time of day.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "catalog/table.h"
#include "rewriter/comparisons.h"
#include "rewriter/restriction.h"

namespace seam {

// The column that `subject` is, or is a supported function of: to_date, year, a cast, or date_format to a day. Else
// null.
const Formula* FindTimeOperand(const Formula& subject);

// Nothing if the comparison is not understood. `in_list` says that it is one of an IN, which engines may make as text.
std::optional<Restriction> RestrictTime(const Comparison& comparison, const Column& column, bool in_list,
                                        const Dialect& dialect, std::string_view sql);

}  // namespace seam
