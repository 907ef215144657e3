// The statements of a saved query log.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "rewriter/dialect.h"

namespace seam {

struct LoggedStatement {
  size_t line = 0;
  absl::StatusOr<std::string> sql;  // An error for a line that holds none.
};

// SQL text with semicolons between the statements.
std::vector<LoggedStatement> SplitSqlLog(std::string_view text, const Dialect& dialect);
// One JSON object a line, with the key "sql".
std::vector<LoggedStatement> SplitJsonLog(std::string_view text);

}  // namespace seam
