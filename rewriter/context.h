// What a statement is planned against.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "catalog/snapshot.h"
#include "catalog/words.h"
#include "grammar/ast.h"
#include "rewriter/dialect.h"

namespace seam {

// A session's temporary views and tables, each with the words of the statement that made it.
using Temporaries = std::map<std::string, WordSet, std::less<>>;

struct Context {
  const Snapshot& snapshot;
  const Dialect& dialect;
  std::string database = "default";
  bool in_default_catalog = true;
  Temporaries temporaries;
  bool engine_decides_drops = false;  // drop_default = "engine"

  // The metastore's table of that name. Nothing for one in another catalog.
  std::optional<TableName> Resolve(const Name& name) const;
  // Null unless the name is that of an enrolled table.
  const Layout* FindEnrolled(const Name& name) const;
};

// "sales.ev: <problem>. <way round>."
absl::Status Refusal(const Layout& layout, std::string_view problem, std::string_view way_round);

}  // namespace seam
