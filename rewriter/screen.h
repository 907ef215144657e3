// The shortcut: most statements are relayed after one pass over their words, without lexing or parsing.
#pragma once

#include <string_view>

#include "catalog/snapshot.h"
#include "rewriter/context.h"

namespace seam {

// False only if the statement is neither seam's, nor a DROP PARTITION, nor able to reach an enrolled table, nor about a
// temporary view. It does not depend on the dialect.
bool NeedsPlanning(std::string_view sql, const Snapshot& snapshot, const Temporaries& temporaries);

}  // namespace seam
