// Puts the logical table (branches.h) in place of each reference to an enrolled table, and leaves the rest of the text
// alone.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "rewriter/analyzer.h"
#include "rewriter/context.h"
#include "rewriter/sql_text.h"

namespace seam {

absl::StatusOr<std::vector<Edit>> SpliceLogicalTables(const Query& query, const Analysis& analysis,
                                                      const Context& context, std::string_view sql);

// For a query that the engine stores, and seam expands on each use. It says nothing of the layout: it only keeps * from
// taking in seam's columns.
//
//   CREATE VIEW v AS SELECT * FROM ev
//   CREATE VIEW v AS SELECT * FROM (SELECT id, dt FROM db.ev) ev
absl::StatusOr<std::vector<Edit>> HideOwnColumns(const Analysis& analysis, const Context& context);

}  // namespace seam
