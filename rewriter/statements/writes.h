// Plans the writes to an enrolled table. The engine always carries them out itself, on partitions of the table's own,
// so that they keep its meaning. seam only sees to it that those partitions are not inside a merged month at the time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "rewriter/analysis/planning_context.h"
#include "rewriter/dialect/sql_text.h"

namespace seam {

enum class WriteRoute : uint8_t {
  kRelay,
  kMakeRoom,  // The partitions that it names must first be taken out of their month.
  kStage,     // It must first run into a scratch table, to learn its partitions or to give it the original column.
};

// Refuses a reserved value, and the original column.
absl::StatusOr<WriteRoute> RouteOf(const Insert& insert, const Layout& layout, const Dialect& dialect);

absl::Status CheckNotReserved(const Partition& partition, const Layout& layout);

// Returns whether the partitions of `spec`, which a statement changes, may lie in a month that is merged or being
// moved.
absl::StatusOr<bool> MayTouchMonths(const PartitionFilter& spec, const Layout& layout);

// Returns whether the spec names the hour of the first of Layout::sentinels. seam renews those after it has emptied
// that one, so that statements through seam never leave them all empty.
bool MayEmptySentinel(const PartitionFilter& spec, const Layout& layout);

// Returns a partition with the spec's time values, as the metastore will spell them, if it gives them all.
std::optional<Partition> TimeValues(const PartitionFilter& spec, const Layout& layout);
// Returns whether the spec gives every time column a literal.
bool NamesOneHour(const PartitionFilter& spec, const Layout& layout);
// Returns the value that the spec gives the column, or null if it leaves the column dynamic.
const PartitionCondition* StaticValue(const PartitionFilter& spec, const Column& column);
// Returns the entries of `spec` that have a value.
PartitionFilter StaticPart(const PartitionFilter& spec);
// Returns such a value as one of the column's type.
std::string ValueSql(const PartitionCondition& given, const Column& column);
// Returns a condition for the rows that have all of those values.
std::string HasValuesSql(const PartitionFilter& spec, const std::vector<Column>& columns);

// Keeps the INSERT from having to know the original column. With a `stage`, which is made like the table, it goes
// there, and otherwise to the table's stored name.
std::vector<Edit> AdaptInsert(const Insert& insert, const Layout& layout, const PlanningContext& context,
                              const std::optional<TableName>& stage);

// Makes it a plain INSERT INTO `stage`, which has the table's columns less those that the PARTITION clause gives
// values.
Edit RedirectInsert(const Insert& insert, std::string_view stage);

}  // namespace seam
