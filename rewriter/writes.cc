#include "rewriter/writes.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"

namespace seam {
namespace {

constexpr std::string_view kNameTheHour = "Name the hour in a PARTITION clause";

const PartitionCondition* StaticValue(const PartitionFilter& spec, const Column& column) {
  const auto found = std::ranges::find_if(spec, [&column](const PartitionCondition& condition) {
    return column.Is(condition.column) && !condition.comparator.empty();
  });
  return found == spec.end() ? nullptr : &*found;
}

// A partition with the spec's time values, if it gives them all.
std::optional<Partition> TimeValues(const PartitionFilter& spec, const Layout& layout) {
  Partition partition(layout.partition_columns.size());
  for (const size_t position : layout.time.positions()) {
    const PartitionCondition* condition = StaticValue(spec, layout.partition_columns[position]);
    if (condition == nullptr || !condition->literal) return std::nullopt;
    partition[position] = condition->value.value_or(std::string(kDefaultPartition));
  }
  return partition;
}

absl::Status CheckWrite(const Layout& layout, const PartitionFilter& spec, bool only_appends) {
  const bool may_append = only_appends && layout.policy.late_writes == LateWrites::kAppend;
  const std::optional<Partition> partition = TimeValues(spec, layout);
  if (!partition) {
    const bool harmless =
        !layout.reserves_values && layout.hidden_hours.empty() && (may_append || layout.months.empty());
    return harmless ? absl::OkStatus()
                    : Refusal(layout, "a write with dynamic partitions could reach a merged month", kNameTheHour);
  }
  const std::string original = layout.time.OriginalOf(*partition);
  if (layout.reserves_values && layout.time.GenerationOf(*partition)) {
    return Refusal(layout, absl::StrCat("the value ", original, " is reserved for merged months"), kNameTheHour);
  }
  if (layout.hidden_hours.contains(original)) {
    return Refusal(layout, absl::StrCat("a job is moving the hour ", original),
                   "Try again when SHOW PARTITION JOBS says that it is done");
  }
  const std::optional<Hour> hour = layout.time.HourOf(*partition);
  if (!hour || !layout.months.contains(Month(*hour)) || may_append) return absl::OkStatus();
  return Refusal(
      layout, absl::StrCat("the hour ", original, " lies in a merged month"),
      absl::StrCat("Run ALTER TABLE ", layout.name, " SPLIT PARTITIONS FOR '", MonthName(Month(*hour)), "' first"));
}

absl::Status CheckNotATier(const Name& name, const Context& context) {
  const std::optional<TableName> table = context.Resolve(name);
  const Layout* owner = table ? context.snapshot.FindOwner(*table) : nullptr;
  if (owner == nullptr) return absl::OkStatus();
  return Refusal(*owner, absl::StrCat(*table, " holds its merged months, and only seam writes to it"),
                 absl::StrCat("Write to ", owner->name));
}

}  // namespace

absl::StatusOr<std::optional<Edit>> AdaptInsert(const Insert& insert, const Context& context) {
  ABSL_RETURN_IF_ERROR(CheckNotATier(insert.table, context));
  const Layout* layout = context.FindEnrolled(insert.table);
  if (layout == nullptr) return std::nullopt;
  ABSL_RETURN_IF_ERROR(CheckWrite(*layout, insert.partition, !insert.overwrite));
  if (!layout->has_original_column || insert.names_columns) return std::nullopt;

  const InsertColumns place = context.dialect.insert_columns;
  if (place == InsertColumns::kAfterPartitionUnlessOverwrite && insert.overwrite) {
    return Refusal(*layout,
                   absl::StrCat("this engine cannot leave the column ", layout->policy.original_column,
                                " out of an INSERT OVERWRITE"),
                   "Drop the partition WITH DATA, then use INSERT INTO");
  }
  std::vector<Column> columns = layout->data_columns;
  for (const Column& column : layout->partition_columns) {
    const bool in_clause =
        std::ranges::any_of(insert.partition, [&](const auto& entry) { return column.Is(entry.column); });
    const bool listed = place == InsertColumns::kBeforePartition ? !in_clause : !StaticValue(insert.partition, column);
    if (listed) columns.push_back(column);
  }
  const uint32_t at = place == InsertColumns::kBeforePartition ? insert.table.span.end : insert.end;
  return Edit{{at, at}, absl::StrCat(" (", NameList(columns), ") ")};
}

absl::Status CheckAddPartitions(const Statement& statement, const Context& context) {
  ABSL_RETURN_IF_ERROR(CheckNotATier(statement.target, context));
  const Layout* layout = context.FindEnrolled(statement.target);
  if (layout == nullptr) return absl::OkStatus();
  for (const PartitionFilter& spec : statement.partitions) {
    ABSL_RETURN_IF_ERROR(CheckWrite(*layout, spec, /*only_appends=*/false));
  }
  return absl::OkStatus();
}

}  // namespace seam
