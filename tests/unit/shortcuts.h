// The promises of rewriter/screen.h and rewriter/glance.h, held against the planner.
#pragma once

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "rewriter/glance.h"
#include "rewriter/planner.h"
#include "rewriter/screen.h"

namespace seam {

// Empty if neither shortcut would relay a statement that the planner would not.
inline std::string FaultOfShortcuts(std::string_view sql, const Snapshot& snapshot, const Dialect& dialect) {
  if (ConcernsSeam(sql, snapshot, {})) return "";
  const bool is_screened_out = !NeedsPlanning(sql, snapshot, {});
  const std::optional<std::vector<Question>> glanced = Glance(sql, dialect, "db");
  if ((!is_screened_out && !glanced) || !Parse(sql, dialect.lexical).ok()) return "";
  Facts facts;
  const absl::StatusOr<Plan> plan =
      PlanStatement(sql, {.snapshot = snapshot, .dialect = dialect, .database = "db", .facts = &facts});
  if (plan.ok() && (plan->rewritten || plan->command)) return "the planner would not relay it";
  if (is_screened_out) return "";
  for (const Question& question : facts.open) {
    if (std::ranges::count(*glanced, question) == 0) return absl::StrCat("the glance misses ", question.name);
  }
  return "";
}

}  // namespace seam
