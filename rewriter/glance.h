// The second shortcut: a query whose names were all found to be plain a moment ago is relayed without parsing.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "rewriter/dialect.h"
#include "rewriter/facts.h"

namespace seam {

// For a statement of which ConcernsSeam is false. The result has every question that the planner would ask of it, and
// perhaps more; if all are answered kPlain, the planner would relay it. Nothing for all but queries in common syntax.
std::optional<std::vector<Question>> Glance(std::string_view sql, const Dialect& dialect, std::string_view database);

}  // namespace seam
