// Which tables and views a statement reads, for `seam scan`.
#pragma once

#include <set>
#include <string_view>

#include "absl/status/statusor.h"
#include "rewriter/dialect.h"

namespace seam {

// Lower-cased and qualified as written, without the names of WITH clauses and the targets of INSERTs. Fails for a query
// that seam cannot parse, and for text that starts like no statement.
absl::StatusOr<std::set<std::string>> TablesRead(std::string_view sql, const Dialect& dialect);

}  // namespace seam
