// Writes to an enrolled table. Those that mean on it just what they would on the never-merged table go through; the
// others are refused.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "grammar/ast.h"
#include "rewriter/context.h"
#include "rewriter/sql_text.h"

namespace seam {

// The edit, if one is needed, that keeps the INSERT from having to know the original column.
absl::StatusOr<std::optional<Edit>> AdaptInsert(const Insert& insert, const Context& context);

absl::Status CheckAddPartitions(const Statement& statement, const Context& context);

}  // namespace seam
