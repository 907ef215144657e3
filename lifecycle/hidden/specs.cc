#include "lifecycle/hidden/specs.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lifecycle/statements/enrolment.h"

namespace seam {

absl::StatusOr<PartitionField> ResolveField(const WrittenField& written, const std::vector<Column>& columns,
                                            bool is_added) {
  const auto refuse = [&written](std::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat("cannot partition by ", written.text, ": ", why));
  };
  const std::optional<Transform> transform =
      written.transform.empty() ? Transform::kIdentity : ParseTransform(written.transform);
  if (!transform) return refuse("the transforms are identity, years, months, days, hours, bucket, truncate and void");
  const bool takes_width = transform == Transform::kBucket || transform == Transform::kTruncate;
  if (written.columns.size() != 1 || written.numbers.size() != (takes_width ? 1 : 0)) {
    return refuse(absl::StrCat("the form is ", NameOf(*transform), takes_width ? "(number, column)" : "(column)"));
  }
  int32_t width = 0;
  if (takes_width &&
      (!absl::SimpleAtoi(absl::StripSuffix(absl::AsciiStrToLower(written.numbers.front()), "l"), &width) ||
       width < 1)) {
    return refuse("the number must be a whole one from 1 to 2147483647");
  }
  const std::optional<size_t> source = FindColumn(columns, written.columns.front());
  if (!source) {
    return refuse(absl::StrCat(
        "there is no column ", written.columns.front(),
        absl::StrContains(written.columns.front(), '.') ? ", and a struct's field cannot be a source" : ""));
  }
  ABSL_ASSIGN_OR_RETURN(PartitionField field, PartitionField::Create(*transform, width, columns[*source], is_added));
  if (written.alias.empty()) return field;
  if (field.transform == Transform::kIdentity && !field.source.Is(written.alias))
    return refuse("an identity field has its column's name");
  if (field.transform != Transform::kIdentity) field.name = written.alias;
  return field;
}

absl::Status CheckSpec(const PartitionSpec& spec, const std::vector<Column>& columns) {
  std::vector<Column> taken = columns;
  for (const PartitionField& field : spec.fields) {
    if (std::ranges::count_if(spec.fields, [&field](const PartitionField& other) { return other.IsLike(field); }) > 1) {
      return absl::InvalidArgumentError(absl::StrCat("it would be partitioned by ", field.ToString(), " twice"));
    }
    if (!field.IsHidden()) continue;
    const std::string name = field.transform == Transform::kIdentity ? field.StoredAs() : field.name;
    if (FindColumn(taken, name)) {
      return absl::InvalidArgumentError(absl::StrCat("cannot partition by ", field.ToString(),
                                                     ": it needs the column name ", name, ", which is taken"));
    }
    taken.push_back({name});
  }
  return absl::OkStatus();
}

absl::StatusOr<Layout> NewLayout(const JobContext& context, const TableInfo& table, PartitionSpec spec,
                                 Settings settings) {
  ABSL_RETURN_IF_ERROR(CheckEnrollable(table, *context.services.catalog.snapshot()));
  std::erase_if(settings, [](const auto& entry) { return IsKeyOfRoot(entry.first); });
  if (FindColumn(table.AllColumns(), Policy().original_column))
    settings.try_emplace("original_column", "seam_original");
  ABSL_ASSIGN_OR_RETURN(Policy policy, Policy::Parse(table.name, std::move(settings)));
  ABSL_ASSIGN_OR_RETURN(Layout layout, Layout::Create(table, std::move(policy), std::move(spec)));
  layout.author = context.user;
  return layout;
}

bool IsKeyOfRoot(std::string_view key) {
  return key == "layout" || key == "live_table" || key == "companion_table" || key == "archive_table";
}

}  // namespace seam
