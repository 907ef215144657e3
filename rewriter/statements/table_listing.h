// Tells which tables a listing shows, and under which names. seam's own tables are left out. A listing that describes
// tables shows a live table in place of the view that has its name, so the engine is asked for that as well.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/model/snapshot.h"

namespace seam {

class TableListing {
 public:
  // These take the pattern that the client gave, and an empty one stands for every name. The snapshot must outlive the
  // result. A JDBC pattern has % and _, and one of SHOW TABLE EXTENDED has * and the dot.
  static TableListing OfJdbcCall(const Snapshot& snapshot, std::string pattern) {
    return {snapshot, std::move(pattern), true};
  }
  static TableListing OfStatement(const Snapshot& snapshot, std::string pattern) {
    return {snapshot, std::move(pattern), false};
  }

  // Returns the pattern that the engine must get, if it differs.
  std::optional<std::string> EnginePattern() const;
  // Returns the name to show for a table that the engine has listed, and nothing if it is left out.
  std::optional<TableName> ShownAs(const TableName& listed) const;

 private:
  TableListing(const Snapshot& snapshot, std::string pattern, bool is_jdbc);

  bool Matches(const std::string& name) const;

  const Snapshot& snapshot_;
  std::string pattern_;
  std::vector<std::string> globs_;  // Holds the pattern's alternatives, as fnmatch takes them.
  std::set<std::string> added_;     // These live tables are wanted, and the pattern does not match them.
};

}  // namespace seam
