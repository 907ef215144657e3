// The ways to reach an enrolled table that seam does not rewrite. Each is refused rather than relayed.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "grammar/parser.h"
#include "rewriter/analyzer.h"
#include "rewriter/context.h"

namespace seam {

// Views, temporary views, paths and collection columns that lead into an enrolled table.
absl::Status CheckIndirectReads(const Analysis& analysis, const Context& context);

// An IDENTIFIER clause whose value only the engine knows.
absl::Status CheckNotIdentifierClause(const Name& table, const Context& context);

// For a statement that the grammar does not cover, which `syntax_error` explains. OK if it may be relayed.
absl::Status CheckUnparsed(const std::vector<Token>& tokens, const absl::Status& syntax_error, const Context& context);

}  // namespace seam
