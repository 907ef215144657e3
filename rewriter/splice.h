// Puts the logical table in place of each reference to an enrolled table, and leaves the rest of the text alone.
//
//   SELECT sales.ev.id FROM sales.ev WHERE dt > '2018011220'
//   SELECT ev.id FROM (<see branches.h>) ev WHERE dt > '2018011220'
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "grammar/ast.h"
#include "rewriter/analyzer.h"
#include "rewriter/context.h"
#include "rewriter/sql_text.h"

namespace seam {

// Refuses what a subquery cannot stand in for.
absl::StatusOr<std::vector<Edit>> SpliceLogicalTables(const Query& query, const Analysis& analysis,
                                                      const Context& context, std::string_view sql);

}  // namespace seam
