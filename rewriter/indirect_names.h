// IDENTIFIER(...) and EXECUTE IMMEDIATE, whose names and text are values.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "rewriter/context.h"
#include "rewriter/sql_text.h"
#include "rewriter/token_run.h"

namespace seam {

// How the value of an expression other than string literals may be had.
struct Evaluation {
  bool ask_engine = true;                         // Not in a script, whose own variables the session does not know.
  std::map<std::string, std::string> parameters;  // From each :name to its expression.
};

// IDENTIFIER('a' || 'b') becomes `ab`. A clause whose value is not known is left for the guards.
std::vector<Edit> ResolveIdentifierClauses(Tokens tokens, std::string_view sql, const Context& context,
                                           const Evaluation& evaluation);

struct Immediate {
  Span expression;
  std::optional<std::string> text;  // Its value, if that is known.
  bool stands_alone = false;        // It has neither INTO nor USING.
  std::map<std::string, std::string> parameters;
};

// Nothing unless the statement is EXECUTE IMMEDIATE.
std::optional<Immediate> ReadImmediate(Tokens tokens, std::string_view sql, const Context& context,
                                       const Evaluation& evaluation);

}  // namespace seam
