// Comparisons, BETWEEN and IN in one form.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rewriter/filter.h"

namespace seam {

// One comparison of `subject`, which depends on the row, with `bound`.
struct Comparison {
  const Formula* subject;
  std::string_view comparator;
  const Formula* bound;
};

// A condition as comparisons of which all, or any one, must hold.
struct Comparisons {
  std::vector<Comparison> parts;
  bool all = true;
};

// Ignores the expression's own NOT, and takes <=> for =. Empty for other kinds of condition.
Comparisons ComparisonsOf(const Formula& atom);

// The comparator that holds where this one fails.
std::string_view Opposite(std::string_view comparator);

}  // namespace seam
