// Walks a query with real scoping: finds every table that it reads, and carries its conditions to the enrolled ones.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "catalog/layout.h"
#include "grammar/ast.h"
#include "rewriter/dialect.h"
#include "rewriter/filter.h"

namespace seam {

struct TableRead {
  const TableRef* ref = nullptr;
  const Layout* layout = nullptr;  // Null unless the table is enrolled.
  Filter filter;                   // On its time columns.
  Filter full_filter;
};

// Points into the query and the layouts.
struct Analysis {
  std::vector<TableRead> reads;         // Tables and views, not CTEs.
  std::vector<const Name*> functions;   // Table functions.
  std::vector<const Expr*> references;  // Every column and star.
  std::vector<const Expr*> calls;
  std::vector<const Expr*> unnamed_outputs;  // The items of select lists that have no alias.
  std::set<std::string> cte_names;
  bool has_joins = false;            // Or subqueries in expressions, which engines make into joins.
  bool joins_by_name = false;        // With USING or NATURAL.
  bool selects_all_columns = false;  // Somewhere, with a star or without a select list.
  // What each relation is called in its scope, with the reference if that is its table's own name.
  std::multimap<std::string, const TableRef*> relation_names;
  // The references that are an enrolled table's one time column, with the comparison that each is an operand of.
  struct TimeOperand {
    const Expr* comparison;
    const Expr* column;
    const Layout* layout;
  };
  std::vector<TimeOperand> time_operands;
};

// `find` gives the layout of the enrolled table that a name refers to, or null.
Analysis Analyze(const Query& query, const Dialect& dialect, absl::FunctionRef<const Layout*(const Name&)> find);

}  // namespace seam
