// Decides about the statements that hold no query: seam's own, DDL, and those that show metadata.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "rewriter/analysis/planning_context.h"
#include "rewriter/statements/plan.h"

namespace seam {

absl::StatusOr<Plan> PlanWithoutQuery(std::string_view sql, Statement statement, const PlanningContext& context);

// Returns whether it is a CREATE TABLE with transforms, in a format that does not have them itself. PlanWithoutQuery
// takes it even with a query, which seam then runs as a statement of its own.
bool CreatesHiddenFields(const Statement& statement, const PlanningContext& context);

// Returns whether seam must step in before the CREATE TABLE, with or without a query, because it forgets a table of
// that name.
absl::StatusOr<bool> CheckCreateTable(const Statement& statement, const PlanningContext& context);

// Plans SHOW TABLES, SHOW VIEWS and SHOW TABLE EXTENDED.
Plan PlanTableList(const Statement& statement, EditedText& edited, const PlanningContext& context);

}  // namespace seam
