// The columns that a select list, a set operation or a join by column names gives.
#pragma once

#include <vector>

#include "grammar/ast.h"
#include "rewriter/dialect.h"
#include "rewriter/scope.h"

namespace seam {

Scope SelectOutputs(const Projection& projection, Scope input, const Dialect& dialect);

// UNION, INTERSECT and EXCEPT alike: a condition on the result holds for every operand.
Scope Unite(std::vector<Scope> operands);

// USING and NATURAL: equates the columns of both sides, and puts the merged ones first.
void MergeJoinColumns(const Join& join, Sides narrowed, Scope& scope, const Dialect& dialect);

// Whether a name in `expr` is also an alias, in the select list, of something else. Engines differ on which wins.
bool RenamesAColumnOf(const Expr& expr, const Projection& projection);

}  // namespace seam
