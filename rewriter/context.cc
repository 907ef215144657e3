#include "rewriter/context.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace seam {

std::optional<TableName> Context::Resolve(const Name& name) const {
  std::vector<std::string> parts = name.parts;
  // Older Hive takes `db.t` for `db`.`t`, and no metastore table has a dot in its name.
  if (parts.size() == 1) parts = absl::StrSplit(name.parts.front(), '.');
  if (parts.size() == 3 && parts.front() == dialect.default_catalog) return TableName{parts[1], parts[2]};
  if (parts.size() > 2 || !in_default_catalog) return std::nullopt;
  return TableName{parts.size() == 2 ? parts.front() : database, parts.back()};
}

const Layout* Context::FindEnrolled(const Name& name) const {
  const std::optional<TableName> table = Resolve(name);
  return table ? snapshot.Find(*table) : nullptr;
}

absl::Status Refusal(const Layout& layout, std::string_view problem, std::string_view way_round) {
  return absl::UnimplementedError(absl::StrCat(layout.name, ": ", problem, ". ", way_round, "."));
}

}  // namespace seam
