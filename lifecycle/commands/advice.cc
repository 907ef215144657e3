#include "lifecycle/commands/advice.h"

#include <algorithm>
#include <cmath>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lifecycle/commands/table_discovery.h"
#include "lifecycle/statements/enrolment.h"
#include "lifecycle/tables/inventory.h"
#include "lifecycle/tables/layout_properties.h"
#include "lifecycle/tables/volumes.h"
#include "rewriter/dialect/sql_text.h"

namespace seam {
namespace {

constexpr size_t kSampledPartitions = 48;
constexpr double kLeastShareOfTimes = 0.8;
constexpr const char* kMergeAfter = "2 months";

// The finest come first.
std::vector<Settings> Candidates(const std::vector<Column>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(absl::AsciiStrToLower(column.name));
  std::vector<Settings> candidates;
  for (const size_t count : {4, 3}) {
    for (size_t first = 0; first + count <= names.size(); ++first)
      candidates.push_back({{"columns", absl::StrJoin(absl::MakeSpan(names).subspan(first, count), ",")}});
  }
  for (const std::string_view format : kTimeFormats) {
    for (const std::string& name : names) candidates.push_back({{"column", name}, {"format", std::string(format)}});
  }
  return candidates;
}

// Returns nothing if merging would never leave it with fewer partitions.
absl::StatusOr<std::optional<Advice>> AdviseOn(const JobContext& context, const TableInfo& table) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Partition> partitions, context.warehouse.ListPartitions(table));
  std::optional<Settings> settings = GuessTimeKeys(table.partition_columns, partitions);
  if (!settings) return std::nullopt;
  (*settings)["merge_after"] = kMergeAfter;
  ABSL_ASSIGN_OR_RETURN(const Policy policy, Policy::Parse(table.name, *settings));
  ABSL_ASSIGN_OR_RETURN(const Layout layout, Layout::Create(table, policy));

  // Months that were merged by hand state their own layout, and so does an admin who has set another default.
  const auto is_month = [&layout](const Partition& each) { return layout.time.GenerationOf(each).has_value(); };
  if (context.services.config.default_layout.value_or(LayoutKind::kView) == LayoutKind::kView &&
      std::ranges::none_of(partitions, is_month))
    (*settings)["layout"] = NameOf(LayoutKind::kView);

  const absl::CivilSecond cutoff = policy.merge_after->Before(policy.LocalTime(context.observer.Now()));
  std::map<Partition, int64_t> merged;  // Maps each partition that a merge would make to the number that it replaces.
  std::set<Partition> staying(partitions.begin(), partitions.end());
  std::set<Partition> going;
  bool would_shrink = false;
  for (const auto& [month, hours] : HoursByMonth(layout.time, partitions)) {
    std::map<Partition, int64_t> made;
    for (const Partition& hour : hours) ++made[ReservedPartition(layout.time, hour, {month})];
    would_shrink |= made.size() < hours.size();
    if (month + 1 > cutoff) continue;
    merged.merge(made);
    for (const Partition& hour : hours) going.insert(staying.extract(hour));
  }
  if (!would_shrink) return std::nullopt;

  Advice advice{table.name, *settings, SetPolicySql(table.name, *settings), context.services.queries.Of(table.name),
                std::ssize(partitions)};
  advice.partitions_after = std::ssize(staying) + std::ssize(merged);
  std::set<Partition> sample = Sample(going, kSampledPartitions);
  sample.merge(Sample(staying, kSampledPartitions));
  ABSL_ASSIGN_OR_RETURN(const Volumes seen, LookAt(context, table, sample));
  if (seen.empty()) return advice;
  const Volume replaced = Extrapolate(seen, going).value_or(Volume());
  const Volume kept = Extrapolate(seen, staying).value_or(Volume());
  advice.volume = {replaced.files + kept.files, replaced.bytes + kept.bytes};
  advice.files_after = kept.files;
  for (const auto& [partition, count] : merged)
    *advice.files_after += std::max<int64_t>(1, replaced.bytes / std::ssize(going) * count / policy.target_file_size);
  return advice;
}

double Worth(const Advice& advice) {
  const int64_t fewer_files = advice.volume ? advice.volume->files - advice.files_after.value_or(0) : 0;
  const int64_t saved = 1 + advice.partitions - advice.partitions_after + std::max<int64_t>(0, fewer_files);
  return static_cast<double>(saved) * (1 + std::log2(1 + advice.queries));
}

}  // namespace

std::optional<Settings> GuessTimeKeys(const std::vector<Column>& columns, const std::vector<Partition>& partitions) {
  for (const Settings& keys : Candidates(columns)) {
    const absl::StatusOr<Policy> policy = Policy::Parse({"any", "any"}, keys);
    const auto time = policy.ok() ? TimeScheme::Create(columns, policy->time_columns, policy->format) : policy.status();
    if (!time.ok()) continue;
    const auto hours =
        std::ranges::count_if(partitions, [&](const Partition& each) { return time->HourOf(each).has_value(); });
    const auto months =
        std::ranges::count_if(partitions, [&](const Partition& each) { return time->GenerationOf(each).has_value(); });
    if (hours > 0 && static_cast<double>(hours + months) >= kLeastShareOfTimes * static_cast<double>(partitions.size()))
      return keys;
  }
  return std::nullopt;
}

absl::StatusOr<std::vector<Advice>> Advise(const JobContext& context, const std::vector<TableInfo>& tables) {
  const std::shared_ptr<const Snapshot> snapshot = context.services.catalog.snapshot();
  std::vector<Advice> all;
  for (const TableInfo& table : tables) {
    if (table.partition_columns.empty() || snapshot->Find(table.name) != nullptr ||
        !CheckEnrollable(table, *snapshot).ok())
      continue;
    if (table.has_layout_properties) {
      const Layout stored =
          ReadAnyLayoutProperties(context.warehouse, table.name).value_or(std::nullopt).value_or(Layout());
      if (stored.StoredName() == table.name) continue;
    }
    ABSL_RETURN_IF_ERROR(context.CheckCancelled());
    absl::StatusOr<std::optional<Advice>> advice = AdviseOn(context, table);
    if (IsFatal(advice.status())) return advice.status();
    if (!advice.ok())
      context.observer.Log(absl::StrCat("Warning: no advice on ", table.name, ": ", advice.status().message()));
    if (advice.ok() && *advice) all.push_back(**std::move(advice));
  }
  std::ranges::stable_sort(all, std::greater(), Worth);
  return all;
}

absl::StatusOr<ResultSet> ShowAdvice(const JobContext& context, std::string_view database) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<TableInfo> tables, DescribeTables(context, database));
  ABSL_ASSIGN_OR_RETURN(std::vector<Advice> all, Advise(context, tables));
  ResultSet result{{{"table"},
                    {"partitions", true},
                    {"files", true},
                    {"bytes", true},
                    {"queries", true},
                    {"format"},
                    {"partitions_after", true},
                    {"files_after", true},
                    {"statement"}}};
  for (Advice& advice : all) {
    const auto if_known = [&advice](int64_t value) {
      return advice.volume ? std::optional(absl::StrCat(value)) : std::nullopt;
    };
    const Volume volume = advice.volume.value_or(Volume());
    result.rows.push_back(
        {advice.table.ToString(), absl::StrCat(advice.partitions), if_known(volume.files), if_known(volume.bytes),
         absl::StrCat(advice.queries), advice.settings.contains("format") ? advice.settings["format"] : "nested",
         absl::StrCat(advice.partitions_after), if_known(advice.files_after.value_or(0)), advice.statement});
  }
  return result;
}

std::string SetPolicySql(const TableName& table, const Settings& settings) {
  const auto add = [](std::string* out, const auto& setting) {
    absl::StrAppend(out, setting.first, " = ", QuoteString(setting.second));
  };
  return absl::StrCat("ALTER TABLE ", QuoteName(table), " SET PARTITION POLICY",
                      settings.empty() ? "" : absl::StrCat(" (", absl::StrJoin(settings, ", ", add), ")"));
}

}  // namespace seam
