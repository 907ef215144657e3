// Under the view layout, a table's name is a view's at the engine. These send the statements that seam relays to the
// live table instead, so that the table still acts as one.
#pragma once

#include <string_view>
#include <vector>

#include "rewriter/analysis/planning_context.h"
#include "rewriter/dialect/sql_text.h"
#include "rewriter/statements/plan.h"
#include "rewriter/text/tokens.h"

namespace seam {

// Returns the edits for the table that a statement changes, describes or copies. The targets of INSERTs are not among
// those. It notes each such table in `plan`.
std::vector<Edit> NameLiveTables(const Statement& statement, const PlanningContext& context, Plan& plan);

// Does the same for a statement that the grammar does not cover, such as MSCK REPAIR TABLE. A GRANT or a REVOKE must
// reach both names, so the one for the live table goes into the plan's prelude.
std::vector<Edit> NameLiveTables(Tokens tokens, std::string_view sql, const PlanningContext& context, Plan& plan);

}  // namespace seam
