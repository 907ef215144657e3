// An engine's error about a rewritten statement, as it would read about the user's own.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "rewriter/rewriting.h"

namespace seam {

// Moves lines and positions, quotes the user's text in place of seam's, and leaves out Spark's plan. `names` maps the
// names that seam put into the statement to those that the user knows.
std::string TranslateError(std::string_view message, const Rewriting& rewriting,
                           const std::map<std::string, std::string>& names);

}  // namespace seam
