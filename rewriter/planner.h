// Decides what becomes of one statement. A function of the text and the context, which does no I/O.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "rewriter/context.h"
#include "rewriter/plan.h"

namespace seam {

// Variables must have been substituted. An error is for the user: the statement must not reach the engine. Neither a
// plan nor an error is final while the context's facts have open questions.
absl::StatusOr<Plan> PlanStatement(std::string_view sql, const Context& context);

}  // namespace seam
