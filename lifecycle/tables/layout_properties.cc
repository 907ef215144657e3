#include "lifecycle/tables/layout_properties.h"

#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "catalog/store/codec.h"

namespace seam {
namespace {

// Older metastores hold 4,000 characters in a property. Hex survives their trimming and Spark's redaction of secrets.
constexpr int kPartLength = 3900;

constexpr std::string_view kEnrolled = "seam.layout.";
constexpr std::string_view kRetired = "seam.retired.";

absl::StatusOr<Settings> InParts(Layout layout, std::string_view prefix) {
  // Statistics are large, can be taken again, and show values to anybody who may describe the table.
  for (auto& [month, merged] : layout.segments) merged.statistics = {};
  ABSL_ASSIGN_OR_RETURN(const std::string encoded, EncodeLayout(layout));
  const std::vector<std::string> parts = absl::StrSplit(absl::BytesToHexString(encoded), absl::ByLength(kPartLength));
  Settings stored = {{absl::StrCat(prefix, "parts"), absl::StrCat(parts.size())}};
  for (size_t i = 0; i < parts.size(); ++i) stored[absl::StrCat(prefix, i)] = parts[i];
  return stored;
}

absl::Status Replace(Warehouse& warehouse, const TableName& table, const Settings& wanted) {
  ABSL_ASSIGN_OR_RETURN(const Settings present, warehouse.Properties(table));
  std::set<std::string> stale;
  for (const auto& [key, value] : present) {
    if (key.starts_with("seam.") && !wanted.contains(key)) stale.insert(key);
  }
  return warehouse.SetProperties(table, wanted, stale);
}

// All else in a manifest can be had from the month's rows.
absl::StatusOr<Layout> WithEmptyPartitions(const Catalog& catalog, Layout layout) {
  for (auto& [month, merged] : layout.segments) {
    ABSL_ASSIGN_OR_RETURN(const Manifest manifest, catalog.ManifestOf(layout.name, month));
    for (const auto& [partition, sum] : manifest.partitions) {
      if (sum.rows == 0) merged.empty.insert(partition);
    }
  }
  return layout;
}

}  // namespace

absl::Status WriteLayoutProperties(Warehouse& warehouse, const Layout& layout) {
  ABSL_ASSIGN_OR_RETURN(Settings stored, InParts(layout, kEnrolled));
  stored["seam.policy"] = absl::StrJoin(layout.policy.settings, ", ", absl::PairFormatter("="));
  stored["seam.revision"] = absl::StrCat(layout.revision);
  return Replace(warehouse, layout.name, stored);
}

absl::Status RetireLayoutProperties(const JobContext& context, const Layout& layout) {
  ABSL_ASSIGN_OR_RETURN(Layout whole, WithEmptyPartitions(context.services.catalog, layout));
  ABSL_ASSIGN_OR_RETURN(const Settings stored, InParts(std::move(whole), kRetired));
  return Replace(context.warehouse, layout.name, stored);
}

absl::Status RemoveLayoutProperties(Warehouse& warehouse, const TableName& table) {
  return Replace(warehouse, table, {});
}

absl::Status RestoreLayoutProperties(Warehouse& warehouse, const TableName& table, Settings properties) {
  std::erase_if(properties, [](const auto& entry) { return !entry.first.starts_with("seam."); });
  return Replace(warehouse, table, properties);
}

absl::StatusOr<std::optional<Layout>> ReadAnyLayoutProperties(Warehouse& warehouse, const TableName& table) {
  ABSL_ASSIGN_OR_RETURN(Settings properties, warehouse.Properties(table));
  size_t parts = 0;
  const std::string_view prefix = properties.contains(absl::StrCat(kEnrolled, "parts")) ? kEnrolled : kRetired;
  if (!absl::SimpleAtoi(properties[absl::StrCat(prefix, "parts")], &parts)) return std::nullopt;
  std::string hex;
  for (size_t i = 0; i < parts && properties.contains(absl::StrCat(prefix, i)); ++i)
    hex += properties[absl::StrCat(prefix, i)];
  std::string encoded;
  if (!absl::HexStringToBytes(hex, &encoded)) return absl::DataLossError("its seam.layout properties are damaged");
  return DecodeLayout(encoded);
}

absl::StatusOr<std::optional<Layout>> ReadLayoutProperties(Warehouse& warehouse, const TableName& table) {
  ABSL_ASSIGN_OR_RETURN(std::optional<Layout> stored, ReadAnyLayoutProperties(warehouse, table));
  return stored && stored->name == table ? stored : std::nullopt;
}

absl::Status PublishLayout(const JobContext& context, const TableName& table, MissingView missing) {
  ABSL_ASSIGN_OR_RETURN(Layout layout, context.LayoutOf(table));
  ABSL_ASSIGN_OR_RETURN(const Layout stored, WithEmptyPartitions(context.services.catalog, std::move(layout)));
  ABSL_RETURN_IF_ERROR(WriteLayoutProperties(context.warehouse, stored));
  return PublishViews(context, table, missing);
}

}  // namespace seam
