#include "lifecycle/commands/catalog_recovery.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "catalog/store/codec.h"
#include "lifecycle/commands/set_policy.h"
#include "lifecycle/commands/table_discovery.h"
#include "lifecycle/moves/statistics.h"
#include "lifecycle/tables/layout_properties.h"

namespace seam {
namespace {

// The catalog checks the layouts itself.
absl::Status CheckRecord(const Write& record) {
  const std::string value = record.value.value_or("");
  if (record.collection == Collection::kJobs) return Journal::Check({record.key, value});
  if (record.collection == Collection::kManifests) return DecodeManifest(value).status();
  const bool is_sound = record.collection == Collection::kControls || nlohmann::json::accept(value);
  return is_sound ? absl::OkStatus() : absl::DataLossError("the record is damaged");
}

using StoredLayouts = std::vector<std::pair<TableName, absl::StatusOr<Layout>>>;

// A table comes before its later members, which must not be taken for tables of their own meanwhile.
absl::StatusOr<StoredLayouts> FindMissing(const JobContext& context, std::string_view database) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<TableInfo> tables, DescribeTables(context, database));
  StoredLayouts missing;
  for (const TableInfo& table : tables) {
    const absl::StatusOr<Layout> known = context.LayoutOf(table.name);
    if (!table.has_layout_properties || (known.ok() && !known->IsBehind(table))) continue;
    const absl::StatusOr<std::optional<Layout>> stored = ReadAnyLayoutProperties(context.warehouse, table.name);
    if (!stored.ok()) missing.emplace_back(table.name, stored.status());
    const Layout layout = stored.value_or(std::nullopt).value_or(Layout());
    if (layout.name == table.name || layout.live_table == table.name) missing.emplace_back(layout.name, layout);
  }
  std::ranges::stable_partition(
      missing, [](const auto& stored) { return stored.second.ok() && !stored.second->later_members.empty(); });
  return missing;
}

absl::StatusOr<std::string> Recover(const JobContext& context, const absl::StatusOr<Layout>& stored, bool dry_run) {
  ABSL_RETURN_IF_ERROR(stored.status());
  if (!dry_run) {
    const Command command{{.kind = Statement::Kind::kSetPolicy}, stored->name};
    ABSL_RETURN_IF_ERROR(SetPolicy(context, command, PolicyCause::kRecovery).status());
  }
  return absl::StrCat(dry_run ? "would be recovered" : "recovered", ", with ", stored->segments.size(),
                      " merged month(s); its author is ", stored->author, ", and its schedule is paused");
}

}  // namespace

absl::Status ImportCatalog(JobServices& services, std::vector<Write> records) {
  for (const Write& record : records) {
    ABSL_RETURN_IF_ERROR(CheckRecord(record)).SetPrepend() << NameOf(record.collection) << " " << record.key << ": ";
  }
  ABSL_RETURN_IF_ERROR(services.catalog.Import(std::move(records)));
  const std::shared_ptr<const Snapshot> snapshot = services.catalog.snapshot();
  for (const auto& [name, layout] : snapshot->layouts()) services.pin_registry.NoteChangeHere(name);
  return absl::OkStatus();
}

absl::Status RebuildCatalog(const JobContext& context, std::string_view database, bool dry_run,
                            absl::FunctionRef<void(const Recovery&)> report) {
  ABSL_ASSIGN_OR_RETURN(const StoredLayouts missing, FindMissing(context, database));
  for (const auto& [table, stored] : missing) {
    ABSL_RETURN_IF_ERROR(context.CheckCancelled());
    report({table, Recover(context, stored, dry_run), missing.size()});
  }
  // Statistics read every column, and only make queries faster, so all tables are served first.
  for (const auto& [table, stored] : missing) {
    if (dry_run || !context.LayoutOf(table).ok() || !context.CheckCurrent(table).ok()) continue;
    context.observer.Log(absl::StrCat("Taking the statistics of ", table));
    ABSL_ASSIGN_OR_RETURN(const auto lock, context.Lock(table));
    ABSL_RETURN_IF_ERROR(RefreshStatistics(context, table));
  }
  return absl::OkStatus();
}

}  // namespace seam
