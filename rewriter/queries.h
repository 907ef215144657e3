// Rewrites a statement that holds a query, in passes: views and functions, short literals, then tables and INSERTs.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "rewriter/context.h"
#include "rewriter/plan.h"

namespace seam {

enum class QueryUse : uint8_t {
  kRun,
  kStore,          // The engine keeps the text, as a view or a function.
  kStoreInScript,  // The same, and the script may use it before seam can look it up.
};

// `statement` is the parsed text of `rewriting`, to which the edits go. The plan has neither `rewritten` nor `history`.
absl::StatusOr<Plan> PlanQuery(Statement statement, Rewriting& rewriting, const Context& context, QueryUse use);

}  // namespace seam
