// Which partitions a PARTITION (...) clause means. seam resolves it, because engines differ on partial specs and
// ranges.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "catalog/table.h"
#include "grammar/ast.h"

namespace seam {

// Values compare as the column's type does. NULL and __HIVE_DEFAULT_PARTITION__ name the default partition, which no
// other comparison matches.
class PartitionMatcher {
 public:
  // Fails for an unknown column, a missing value, or a value that the column's type cannot hold.
  static absl::StatusOr<PartitionMatcher> Create(const std::vector<Column>& columns, const PartitionFilter& filter);

  bool Matches(const Partition& partition) const;
  // dt < '2019', region = 'eu'
  const std::string& text() const { return text_; }

 private:
  struct Condition {
    size_t column = 0;
    std::string comparator;
    std::string value;
    bool numeric = false;
  };

  std::vector<Condition> conditions_;
  std::string text_;
};

bool MatchesAny(const std::vector<PartitionMatcher>& matchers, const Partition& partition);

}  // namespace seam
