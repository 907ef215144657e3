#include "rewriter/statements/table_listing.h"

#include <algorithm>
#include <fnmatch.h>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace seam {

TableListing::TableListing(const Snapshot& snapshot, std::string pattern, bool is_jdbc)
    : snapshot_(snapshot), pattern_(std::move(pattern)) {
  std::string glob = absl::StrReplaceAll(absl::AsciiStrToLower(pattern_), {{".", "?"}});
  if (is_jdbc) absl::StrReplaceAll({{"\\_", "_"}, {"\\%", "%"}, {"_", "?"}, {"%", "*"}}, &glob);
  globs_ = absl::StrSplit(glob.empty() ? "*" : glob, '|');
  for (const auto& [name, layout] : snapshot.layouts()) {
    if (layout->live_table && Matches(name.table) && !Matches(layout->live_table->table))
      added_.insert(layout->live_table->table);
  }
}

bool TableListing::Matches(const std::string& name) const {
  return std::ranges::any_of(globs_,
                             [&name](const std::string& glob) { return fnmatch(glob.c_str(), name.c_str(), 0) == 0; });
}

std::optional<std::string> TableListing::EnginePattern() const {
  if (added_.empty()) return std::nullopt;
  return absl::StrCat(pattern_, "|", absl::StrJoin(added_, "|"));
}

std::optional<TableName> TableListing::ShownAs(const TableName& listed) const {
  const Layout* owner = snapshot_.FindOwner(listed);
  if (owner != nullptr && owner->live_table == listed)
    return Matches(owner->name.table) ? std::optional(owner->name) : std::nullopt;
  const bool is_unasked = !added_.empty() && !Matches(listed.table);
  if (is_unasked || snapshot_.IsSeamsOwn(listed) || snapshot_.StoredName(listed) != listed) return std::nullopt;
  return listed;
}

}  // namespace seam
