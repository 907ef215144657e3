#include "lifecycle/drop/matching.h"

#include <algorithm>
#include <compare>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/civil_time.h"

namespace seam {
namespace {

bool IsNumeric(const Column& column) {
  return column.IsInteger() || column.type.starts_with("decimal") || column.type == "double" || column.type == "float";
}

std::partial_ordering CompareNumbers(std::string_view left, std::string_view right) {
  int64_t a = 0;
  int64_t b = 0;
  if (absl::SimpleAtoi(left, &a) && absl::SimpleAtoi(right, &b)) return a <=> b;
  double x = 0;
  double y = 0;
  return absl::SimpleAtod(left, &x) && absl::SimpleAtod(right, &y) ? x <=> y : std::partial_ordering::unordered;
}

// As the metastore spells it. Nothing if the type cannot hold it.
std::optional<std::string> Normalized(const Column& column, const std::string& value) {
  if (value == kDefaultPartition) return value;
  if (IsNumeric(column) && CompareNumbers(value, value) != 0) return std::nullopt;
  if (column.type == "boolean") return absl::AsciiStrToLower(value);
  absl::CivilDay day;
  if (column.type != "date") return value;
  return absl::ParseCivilTime(value, &day) ? std::optional(absl::FormatCivilTime(day)) : std::nullopt;
}

}  // namespace

absl::StatusOr<PartitionMatcher> PartitionMatcher::Create(const std::vector<Column>& columns,
                                                          const PartitionFilter& filter) {
  PartitionMatcher matcher;
  for (const PartitionCondition& given : filter) {
    const std::optional<size_t> index = FindColumn(columns, given.column);
    if (!index) {
      const auto add_name = [](std::string* out, const Column& column) { *out += column.name; };
      return absl::InvalidArgumentError(
          absl::StrCat(given.column, " is not a partition column; those are ", absl::StrJoin(columns, ", ", add_name)));
    }
    if (given.comparator.empty() || !given.literal) {
      return absl::InvalidArgumentError(absl::StrCat("give the partition column ", given.column, " a literal value"));
    }
    const Column& column = columns[*index];
    const std::string written = given.value.value_or(std::string(kDefaultPartition));
    const std::optional<std::string> value = Normalized(column, written);
    const std::string& comparator = given.comparator;
    if (!value || (*value == kDefaultPartition && comparator != "=" && comparator != "<>")) {
      return absl::InvalidArgumentError(
          absl::StrCat("the ", column.type, " column ", column.name, " cannot be compared with '", written, "'"));
    }
    matcher.conditions_.push_back({*index, comparator, *value, IsNumeric(column)});
    absl::StrAppend(&matcher.text_, matcher.text_.empty() ? "" : ", ", column.name, " ", comparator, " '", *value, "'");
  }
  return matcher;
}

bool PartitionMatcher::Matches(const Partition& partition) const {
  return std::ranges::all_of(conditions_, [&partition](const Condition& condition) {
    const std::string& value = partition[condition.column];
    if (condition.value == kDefaultPartition) return (value == kDefaultPartition) == (condition.comparator == "=");
    if (value == kDefaultPartition) return false;
    const std::partial_ordering order =
        condition.numeric ? CompareNumbers(value, condition.value) : value <=> condition.value;
    return (order < 0 && condition.comparator.starts_with('<')) ||
           (order == 0 && condition.comparator.ends_with('=')) ||
           (order > 0 && absl::StrContains(condition.comparator, '>'));
  });
}

bool MatchesAny(const std::vector<PartitionMatcher>& matchers, const Partition& partition) {
  return std::ranges::any_of(matchers,
                             [&partition](const PartitionMatcher& matcher) { return matcher.Matches(partition); });
}

}  // namespace seam
