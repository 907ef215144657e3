#include "server/routing/metadata_resolver.h"

#include <algorithm>
#include <utility>

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "lifecycle/commands/reconcile.h"
#include "lifecycle/engine/definitions.h"
#include "lifecycle/engine/table_metadata.h"
#include "lifecycle/moves/late_writes.h"
#include "lifecycle/moves/statistics.h"
#include "rewriter/dialect/sql_text.h"
#include "rewriter/emit/time_sql.h"
#include "server/session/waiting.h"

namespace seam {
namespace {

using ResultKind = MetadataResult::Kind;
using Resolved = absl::StatusOr<Resolution>;

Async<absl::StatusOr<ResultSet>> RunInSessionOf(const MetadataResolver& resolver, std::string sql) {
  return resolver.engine.Execute(resolver.session.handle, std::move(sql));
}

std::string NameOf(const MetadataResolver& resolver, const TableName& name) {
  return name.database.empty() ? QuoteName(name.table) : resolver.catalog_prefix + QuoteName(name);
}

// This is the result for what the planner can do without, and for a name that the engine will itself say it does not
// know.
Resolved Unknown(const absl::Status& failure) {
  if (absl::IsUnauthenticated(failure)) return failure;
  return MetadataResult();
}

SqlMetadataSource SourceOf(const MetadataResolver& resolver) {
  return {*resolver.proxy.dialect(), std::bind_front(RunInSessionOf, std::cref(resolver)), resolver.catalog_prefix,
          resolver.proxy.file_checks.get_executor()};
}

bool IsOutdated(const MetadataResolver& resolver, const Layout& layout) {
  return resolver.proxy.services.catalog.snapshot()->Find(layout.name) != &layout;
}

// Returns whether a name that was a plain table's a moment ago may be taken for one, though it could have become a
// view's.
bool MayRecallTables(const JobConfig& config, const Snapshot& snapshot) {
  return config.recheck_tables ||
         std::ranges::none_of(snapshot.layouts(), [](const auto& entry) { return entry.second->NeedsRewrite(); });
}

absl::Status CannotTell(const TableName& name, const absl::Status& failure) {
  if (absl::IsUnauthenticated(failure)) return failure;
  return Refusal(name, absl::StrCat("seam must look at it before each use, and cannot: ", failure.message()),
                 "Try again, or ask for the right to describe it");
}

// Describes what an enrolled table's own partitions tell.
struct PartitionSummary {
  std::vector<Partition> strays;
  LatePartitions late;
  bool has_null_time = false;
};

// There may be a million, so this does not run on the I/O thread.
absl::StatusOr<PartitionSummary> Summarize(const JobServices& services, const Layout& layout,
                                           std::vector<Partition> partitions) {
  PartitionSummary summary;
  if (layout.ShowsTimeColumns() && (!layout.time.nested() || layout.reserves_values))
    summary.strays = FindStrayMonths(services, layout, partitions);
  if (!layout.segments.empty()) {
    ABSL_ASSIGN_OR_RETURN(summary.late, FindUnsettledPartitions(services.catalog, layout, partitions));
  }
  for (const size_t position : layout.time.positions())
    summary.has_null_time |= std::ranges::any_of(
        partitions, [position](const Partition& each) { return each[position] == kDefaultPartition; });
  return summary;
}

Async<absl::Status> CheckNoStrayMonth(const MetadataResolver& resolver, const Layout& layout,
                                      const std::vector<Partition>& strays) {
  const Dialect& dialect = *resolver.proxy.dialect();
  const std::string name = NameOf(resolver, layout.StoredName());
  for (const Partition& stray : strays) {
    // MSCK REPAIR can bring back an emptied month that a job has just dropped.
    if (!dialect.refresh_session.empty())
      (co_await RunInSessionOf(resolver, absl::Substitute(dialect.refresh_session, name))).IgnoreError();
    const std::string value = layout.time.OriginalOf(stray);
    const std::string is_stray = IsGenerationSql(layout.time, layout.time.GenerationOf(stray).value_or(Generation()));
    const absl::StatusOr<ResultSet> rows =
        co_await RunInSessionOf(resolver, absl::Substitute("SELECT 1 FROM $0 WHERE $1 LIMIT 1", name, is_stray));
    if (rows.ok() && rows->rows.empty()) continue;
    co_return Refusal(layout, absl::StrCat("the month ", value, " was merged behind seam's back"),
                      absl::StrCat("Run ALTER TABLE ", layout.name, " SET PARTITION POLICY, which takes it in"));
  }
  co_return absl::OkStatus();
}

// `found` is what the engine has under the name, and is not what the layout says.
Resolution ResolveChanged(const MetadataResolver& resolver, const Layout& layout, const TableInfo& found) {
  const bool shadowed = !found.has_layout_properties && resolver.proxy.dialect()->show_temporary_view.empty() &&
                        resolver.session.state->temporaries.contains(layout.name.table);
  if (shadowed) return MetadataResult();
  if (IsOutdated(resolver, layout)) return SnapshotOutdated();
  return TableChanged();
}

// `table` has the layout's stored name.
Async<Resolved> ResolveEnrolled(const MetadataResolver& resolver, const Layout& layout, const TableInfo& table) {
  if (!StillMatches(layout, table)) co_return ResolveChanged(resolver, layout, table);
  MetadataResult found{.kind = ResultKind::kPlain, .has_clock_column = HasClockColumn(table.AllColumns())};
  if (layout.segments.empty() && !(layout.ShowsTimeColumns() && (!layout.time.nested() || layout.reserves_values)))
    co_return found;

  const JobServices& services = resolver.proxy.services;
  const Dialect& dialect = *resolver.proxy.dialect();
  SqlMetadataSource source = SourceOf(resolver);
  absl::StatusOr<std::vector<Partition>> listed = co_await source.ListPartitions(table);
  if (!listed.ok()) co_return CannotTell(layout.name, listed.status());
  absl::StatusOr<PartitionSummary> summary =
      co_await RunOn(resolver.proxy.file_checks, [&] { return Summarize(services, layout, *std::move(listed)); });
  if (!summary.ok()) co_return CannotTell(layout.name, summary.status());
  // A job may just have made these partitions, and the manifests that told them apart were those of the moment.
  const bool is_untidy = !summary->strays.empty() || !summary->late.contested.empty() || !summary->late.fresh.empty();
  if (is_untidy && IsOutdated(resolver, layout)) co_return SnapshotOutdated();
  if (absl::Status sound = co_await CheckNoStrayMonth(resolver, layout, summary->strays); !sound.ok()) {
    if (IsOutdated(resolver, layout)) co_return SnapshotOutdated();
    co_return sound;
  }
  found.contested = std::move(summary->late.contested);
  found.fresh = std::move(summary->late.fresh);
  found.has_null_time = summary->has_null_time && dialect.compares_default_partition;
  co_return found;
}

// A name that cannot be described is left to the engine only if it is proved to lead to no enrolled table.
Async<Resolved> ResolveUndescribed(const MetadataResolver& resolver, const MetadataRequest& request,
                                   absl::Status failure) {
  const TableName& name = request.name;
  if (absl::IsNotFound(failure) || resolver.snapshot.layouts().empty()) co_return Unknown(failure);
  const std::string_view show_views = resolver.proxy.dialect()->show_views;
  if (resolver.snapshot.Find(name) != nullptr || resolver.snapshot.FindBehindView(name) != nullptr ||
      show_views.empty())
    co_return CannotTell(name, failure);
  const absl::StatusOr<ResultSet> views = co_await RunInSessionOf(
      resolver, absl::Substitute(show_views, resolver.catalog_prefix + QuoteName(name.database)));
  const auto names_it = [&name](const ResultSet::Row& row) { return std::ranges::count(row, name.table) > 0; };
  const bool is_no_view = views.ok() ? std::ranges::none_of(views->rows, names_it) : absl::IsNotFound(views.status());
  co_return is_no_view&& request.kind != MetadataRequest::Kind::kPartitionColumns ? Unknown(failure)
                                                                                  : CannotTell(name, failure);
}

Async<Resolved> ResolveRelation(const MetadataResolver& resolver, const MetadataRequest& request) {
  const Dialect& dialect = *resolver.proxy.dialect();
  const Layout* layout = resolver.snapshot.Find(request.name);
  SqlMetadataSource source = SourceOf(resolver);
  if (layout != nullptr && layout->live_table) {
    const absl::StatusOr<Description> view = co_await source.Describe(request.name);
    if (!view.ok() && !absl::IsNotFound(view.status())) co_return CannotTell(request.name, view.status());
    const TableInfo found = view.ok() ? view->AsTable(request.name) : TableInfo();
    if (!found.is_seams_view) co_return ResolveChanged(resolver, *layout, found);
  }
  const TableName& name = resolver.snapshot.StoredName(request.name);
  const absl::StatusOr<Description> described = co_await source.Describe(name);
  if (!described.ok()) co_return co_await ResolveUndescribed(resolver, request, described.status());
  const Description& description = *described;
  const TableInfo table = description.AsTable(name);
  if (request.kind == MetadataRequest::Kind::kOwnMetadata)
    co_return MetadataResult{table.has_own_metadata ? ResultKind::kValue : ResultKind::kNothing};
  if (request.kind == MetadataRequest::Kind::kPartitionColumns)
    co_return MetadataResult{.kind = ResultKind::kValue, .columns = table.partition_columns};
  if (layout != nullptr) co_return co_await ResolveEnrolled(resolver, *layout, table);
  if (!table.is_view && table.has_layout_properties) co_return TableChanged();
  if (!table.is_view) {
    MetadataResult found{.kind = ResultKind::kPlain, .has_clock_column = HasClockColumn(table.AllColumns())};
    const Location folder(table.location);
    for (const auto& [enrolled, other] : resolver.snapshot.layouts()) {
      if (!other->segments.empty() && Location(other->location) == folder) found.folder_of = enrolled;
    }
    co_return found;
  }
  if (request.kind == MetadataRequest::Kind::kLayoutProperties) co_return MetadataResult{ResultKind::kPlain};
  // A view that seam made, and has since forgotten, reads each tier as it is stored.
  if (table.is_seams_view) co_return MetadataResult{ResultKind::kPlain};
  if (dialect.json_setting.empty()) co_return ViewInDescription(description, dialect);

  hs2::ExecuteRequest describe;
  describe.session = resolver.session.handle;
  describe.statement = "DESCRIBE EXTENDED " + NameOf(resolver, name);
  describe.__set_overlay({{std::string(dialect.json_setting), "json"}});
  const absl::StatusOr<ResultSet> as_json = co_await resolver.engine.Execute(std::move(describe));
  absl::StatusOr<MetadataResult> view = as_json.ok() ? ViewInJson(*as_json) : as_json.status();
  if (!view.ok()) co_return CannotTell(name, view.status());
  co_return *std::move(view);
}

Async<Resolved> ResolveTemporaryView(const MetadataResolver& resolver, const TableName& name) {
  const Dialect& dialect = *resolver.proxy.dialect();
  // Outside the metastore's catalog, the statement needs one of its databases.
  std::string place = resolver.catalog_prefix.empty() ? "" : absl::StrCat(" IN ", resolver.catalog_prefix, "`default`");
  if (!name.database.empty()) place = " IN " + NameOf(resolver, {"", name.database}).insert(0, resolver.catalog_prefix);
  std::string pattern = name.table;
  std::ranges::replace_if(pattern, [](char c) { return !absl::ascii_isalnum(c) && c != '_'; }, '*');
  const absl::StatusOr<ResultSet> result =
      co_await RunInSessionOf(resolver, absl::Substitute(dialect.show_temporary_view, place, QuoteString(pattern)));
  if (!result.ok()) co_return CannotTell(name, result.status());
  MetadataResult view = TemporaryViewIn(*result, name.table, dialect);
  if (const auto state = resolver.session.state.synchronize(); state->temporaries.contains(name.table))
    view.settings = state->temporaries.at(name.table).settings;
  if (auto globals = resolver.proxy.global_views.synchronize(); !name.database.empty() && globals->contains(name.table))
    view.settings = globals->at(name.table);
  co_return view;
}

Async<Resolved> ResolveSession(const MetadataResolver& resolver) {
  const std::vector<std::string_view>& kept = resolver.proxy.dialect()->settings_kept_by_views;
  MetadataResult found{.kind = ResultKind::kValue, .settings = Settings()};
  for (size_t i = 0; i < 3 && !kept.empty(); ++i) {
    const absl::StatusOr<ResultSet> result =
        co_await RunInSessionOf(resolver, absl::StrCat("SET ", i < 2 ? kept[i] : ""));
    if (absl::IsUnauthenticated(result.status())) co_return result.status();
    if (!result.ok())
      co_return absl::UnavailableError(
          absl::StrCat("seam must know the session's settings, and cannot: ", result.status().message()));
    for (const ResultSet::Row& row : result->rows) {
      const std::string key = Cell(row, 0);
      if (std::ranges::any_of(kept, [&key](std::string_view prefix) { return key.starts_with(prefix); }))
        (*found.settings)[key] = Cell(row, 1);
    }
  }
  co_return found;
}

// Looks in a session of seam's own, whose settings let it learn many locations at once. What cannot be told counts as
// changed.
MetadataResult FindUnchangedMonths(const MetadataResolver& resolver, const MetadataRequest& request) {
  MetadataResult found{ResultKind::kValue};
  QuietObserver observer(kLongestLookup);
  const absl::Status asked = resolver.proxy.command_executor.WithJobContext(
      resolver.session.login, observer, [&](const JobContext& context) -> absl::Status {
        const Layout* layout = resolver.snapshot.Find(request.name);
        if (layout == nullptr) return absl::OkStatus();
        ABSL_ASSIGN_OR_RETURN(found.generations, FindUnchanged(context, *layout, request.generations));
        return absl::OkStatus();
      });
  LOG_IF_EVERY_N_SEC(WARNING, !asked.ok(), 60) << request.name << ": its statistics go unused: " << asked.message();
  return found;
}

MetadataResult DescribeLateRows(const MetadataResolver& resolver, const MetadataRequest& request) {
  MetadataResult found{ResultKind::kValue};
  QuietObserver observer(kLongestLookup);
  const absl::Status asked = resolver.proxy.command_executor.WithJobContext(
      resolver.session.login, observer, [&](const JobContext& context) -> absl::Status {
        const Layout* layout = resolver.snapshot.Find(request.name);
        if (layout == nullptr) return absl::NotFoundError("its policy has gone");
        ABSL_ASSIGN_OR_RETURN(const LateRows rows, CompareLateRows(context, *layout, request.partition));
        found.text = rows.sentence;
        return absl::OkStatus();
      });
  if (!asked.ok())
    found.text =
        absl::StrCat("seam cannot tell whether the late rows repeat the merged ones, because ", asked.message());
  return found;
}

Async<Resolved> ResolveViewSettings(const MetadataResolver& resolver, const TableName& view) {
  const Dialect& dialect = *resolver.proxy.dialect();
  const absl::StatusOr<ResultSet> described =
      co_await RunInSessionOf(resolver, absl::Substitute(dialect.describe_view_settings, NameOf(resolver, view)));
  if (std::optional<Settings> settings = described.ok() ? ViewSettingsIn(*described) : std::nullopt)
    co_return MetadataResult{.kind = ResultKind::kValue, .settings = std::move(settings)};
  const absl::StatusOr<ResultSet> properties =
      co_await RunInSessionOf(resolver, absl::Substitute(dialect.show_properties, NameOf(resolver, view)));
  if (!properties.ok()) co_return CannotTell(view, properties.status());
  co_return MetadataResult{.kind = ResultKind::kValue, .settings = ViewSettingsInProperties(*properties, dialect)};
}

Async<Resolved> ResolveAtEngine(const MetadataResolver& resolver, const MetadataRequest& request) {
  if (request.kind == MetadataRequest::Kind::kLateRows)
    co_return co_await RunOn(resolver.proxy.lookups,
                             [&resolver, &request] { return DescribeLateRows(resolver, request); });
  if (request.kind == MetadataRequest::Kind::kUnchanged) {
    co_return co_await RunOn(resolver.proxy.lookups,
                             [&resolver, &request] { return FindUnchangedMonths(resolver, request); });
  }
  using Asked = MetadataRequest::Kind;
  const Dialect& dialect = *resolver.proxy.dialect();
  if (request.kind == Asked::kRelation || request.kind == Asked::kLayoutProperties ||
      request.kind == Asked::kOwnMetadata || request.kind == Asked::kPartitionColumns)
    co_return co_await ResolveRelation(resolver, request);
  if (request.kind == Asked::kTemporaryView) co_return co_await ResolveTemporaryView(resolver, request.name);
  if (request.kind == Asked::kSessionSettings) co_return co_await ResolveSession(resolver);

  if (request.kind == Asked::kViewSettings) co_return co_await ResolveViewSettings(resolver, request.name);
  const std::string sql = request.kind == Asked::kValue
                              ? absl::StrCat("SELECT CAST(", request.expression, "\n AS STRING)")
                              : absl::Substitute(dialect.describe_function, NameOf(resolver, request.name));
  const absl::StatusOr<ResultSet> result = co_await RunInSessionOf(resolver, sql);
  if (!result.ok()) {
    // A function may be written in SQL, and read an enrolled table.
    const bool matters =
        request.kind == Asked::kFunction && !absl::IsNotFound(result.status()) && !resolver.snapshot.layouts().empty();
    co_return matters ? CannotTell(request.name, result.status()) : Unknown(result.status());
  }
  if (request.kind == Asked::kFunction) {
    absl::StatusOr<MetadataResult> function = FunctionIn(*result, dialect);
    if (!function.ok()) co_return CannotTell(request.name, function.status());
    co_return *std::move(function);
  }

  if (result->rows.size() != 1 || !result->rows.front().front()) co_return MetadataResult();
  co_return MetadataResult{ResultKind::kValue, *result->rows.front().front()};
}

}  // namespace

Async<Resolved> MetadataResolver::Resolve(MetadataRequest request) const {
  const JobConfig& config = proxy.services.config;
  const Layout* layout = request.kind == MetadataRequest::Kind::kRelation ? snapshot.Find(request.name) : nullptr;
  const int64_t version = layout == nullptr ? 0 : layout->version;
  const bool is_sessions_own = session.state->temporaries.contains(request.name.table);
  // Without a lease, only its properties at the engine show that another replica has enrolled a table.
  const bool has_lost_lease = proxy.services.catalog.HasLostLease();
  if (const std::optional<MetadataResult> recent = proxy.metadata_cache.Find(request, version);
      recent && !is_sessions_own && !has_lost_lease &&
      (layout != nullptr || request.name.database.empty() || MayRecallTables(config, snapshot)))
    co_return *recent;

  Resolved reply = co_await ResolveAtEngine(*this, request);
  const MetadataResult* const found = reply.ok() ? std::get_if<MetadataResult>(&*reply) : nullptr;
  if (found == nullptr || found->kind != ResultKind::kPlain || is_sessions_own || found->folder_of) co_return reply;
  absl::Duration lifetime =
      layout != nullptr ? config.recheck_enrolled : config.recheck_tables.value_or(absl::Minutes(1));
  if (request.name.database.empty()) {  // The function is built in, or else is in whichever database is current.
    const bool built_in =
        request.kind == MetadataRequest::Kind::kFunction && !absl::StrContains(found->shown_name, '.');
    lifetime = built_in ? absl::InfiniteDuration() : absl::ZeroDuration();
  }
  if (request.kind != MetadataRequest::Kind::kTemporaryView)
    proxy.metadata_cache.Keep(request, version, *found, lifetime);
  co_return reply;
}

}  // namespace seam
