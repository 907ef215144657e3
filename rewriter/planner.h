// Decides what becomes of one statement. A pure function of the text and the context: no I/O.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "catalog/layout.h"
#include "grammar/ast.h"
#include "rewriter/context.h"

namespace seam {

// A statement that seam carries out itself.
struct Command {
  Statement statement;
  TableName table;  // Its target, if it has one.
  std::string sql;
};

struct Plan {
  // At most one of these three is set. With none, the statement is relayed as it came.
  std::optional<std::string> rewritten;
  std::optional<std::string> explanation;  // The answer to EXPLAIN REWRITE.
  std::optional<Command> command;

  std::vector<const Layout*> tables;  // The enrolled tables that the engine will read or write.
  std::vector<std::pair<TableName, PartitionFilter>> appends;  // The target of each INSERT INTO.
  std::string creates_temporary;
  std::string drops_temporary;
};

// Variables must have been substituted. An error is for the user: the statement must not reach the engine.
absl::StatusOr<Plan> PlanStatement(std::string_view sql, const Context& context);

}  // namespace seam
