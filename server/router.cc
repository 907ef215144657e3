#include "server/router.h"

#include <algorithm>
#include <array>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/steady_timer.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "lifecycle/drop/leftover_check.h"
#include "rewriter/screen.h"
#include "rewriter/sql_text.h"
#include "server/variables.h"

namespace seam {
namespace {

namespace asio = boost::asio;

// Up to this many changed tables are refreshed whatever the statement names, since a view may read them.
constexpr size_t kFewStaleTables = 8;

template <typename Work>
Async<std::invoke_result_t<Work>> Invoke(Work work) {
  co_return work();
}

class QuietObserver : public Observer {
 public:
  void Log(std::string /*line*/) override {}
  bool IsCancelled() const override { return false; }
};

bool MayMoveDatabase(std::string_view sql, const WordSet& words) {
  // Kyuubi's driver sends _SET_CURRENT_DATABASE.
  return sql.starts_with('_') || std::ranges::any_of(std::array{"use", "catalog", "defaultcatalog", "reset"},
                                                     [&](auto word) { return words.MayMention(word); });
}

bool CannotReadWhileFetched(std::string_view sql) {
  sql = absl::StripLeadingAsciiWhitespace(sql);
  return std::ranges::any_of(
      std::array{"show", "desc", "explain", "set", "use", "create", "insert", "alter", "drop", "msck", "refresh"},
      [sql](auto word) { return absl::StartsWithIgnoreCase(sql, word); });
}

class Router {
 public:
  Router(Proxy& proxy, EngineLink& engine, Session& session, const hs2::ExecuteRequest& request)
      : proxy_(proxy),
        site_(proxy.workbench.site),
        engine_(engine),
        session_(session),
        request_(request),
        words_(request.statement) {}

  Async<absl::StatusOr<Route>> Run() {
    route_.relayed.pin = co_await AwaitPin(site_.traffic, words_);
    absl::Status status;
    if (NeedsPlanning(request_.statement, snapshot(), session_.temporaries) || site_.leftovers.MayConcern(words_)) {
      status = co_await MakePlan();
    }
    if (status.ok() && !route_.plan.command && !route_.plan.explanation) status = co_await PrepareEngine();
    if (!status.ok()) co_return status;
    co_return std::move(route_);
  }

 private:
  const Snapshot& snapshot() const { return route_.relayed.pin->snapshot(); }

  Async<absl::Status> LearnDialect() {
    if (proxy_.dialect != nullptr) co_return absl::OkStatus();
    const absl::StatusOr<std::string> product = co_await engine_.ProductName(session_.handle);
    const absl::StatusOr<const Dialect*> dialect = product.ok() ? DialectOfProduct(*product) : product.status();
    proxy_.dialect = dialect.value_or(nullptr);
    co_return dialect.status();
  }

  Async<absl::StatusOr<CurrentDatabase>> LearnDatabase() {
    if (session_.database) co_return *session_.database;
    const absl::StatusOr<ResultSet> result =
        co_await engine_.Execute(session_.handle, std::string(proxy_.dialect->current_database));
    if (!result.ok()) co_return result.status();
    if (result->rows.empty() || result->columns.empty())
      co_return absl::InternalError("the engine names no current database");
    const ResultSet::Row& row = result->rows.front();
    const CurrentDatabase database{absl::AsciiStrToLower(absl::StrReplaceAll(row.back().value_or(""), {{"`", ""}})),
                                   row.size() == 1 || row.front() == proxy_.dialect->default_catalog};
    if (session_.moving_statements == 0) session_.database = database;
    co_return database;
  }

  Async<absl::Status> MakePlan() {
    if (absl::Status learnt = co_await LearnDialect(); !learnt.ok()) co_return learnt;
    absl::StatusOr<std::string> sql = request_.statement;
    if (proxy_.dialect->substitutes_variables && absl::StrContains(*sql, "${")) {
      sql = co_await SubstituteVariables(engine_, request_);
      if (!sql.ok()) co_return sql.status();
    }
    const absl::StatusOr<CurrentDatabase> database = co_await LearnDatabase();
    if (!database.ok()) co_return database.status();
    route_.database = database->name;

    const Context context{snapshot(),           *proxy_.dialect,
                          database->name,       database->in_default_catalog,
                          session_.temporaries, site_.config.engine_decides_drops};
    absl::StatusOr<Plan> plan =
        co_await asio::co_spawn(proxy_.parsers, Invoke([&sql, &context] { return PlanStatement(*sql, context); }));
    if (!plan.ok()) co_return plan.status();
    route_.plan = *std::move(plan);
    NoteTemporaries(*sql);
    // seam's own statements, too, need a session that the engine still knows.
    if (route_.plan.command) co_return (co_await engine_.ProductName(session_.handle)).status();
    co_return absl::OkStatus();
  }

  void NoteTemporaries(std::string_view sql) {
    session_.temporaries.erase(route_.plan.drops_temporary);
    if (route_.plan.creates_temporary.empty()) return;
    // It may read other temporary views, and if the statement fails, an earlier one of its name stays.
    WordSet words(sql);
    for (const auto& [name, earlier] : session_.temporaries) {
      if (words.MayMention(name)) words.Add(earlier);
    }
    session_.temporaries[route_.plan.creates_temporary] = words;
  }

  Async<absl::Status> PrepareEngine() {
    for (const auto& append : route_.plan.appends) {
      if (!site_.leftovers.Has(append.first)) continue;
      absl::StatusOr<std::string> warning = co_await asio::co_spawn(
          proxy_.lookups, Invoke([this, &append] { return LookForLeftovers(append.first, append.second); }));
      if (absl::IsFailedPrecondition(warning.status())) co_return warning.status();
      if (!warning.ok())
        warning = absl::StrCat("Warning: cannot check ", append.first,
                               " for the files of dropped partitions: ", warning.status().message());
      if (!warning->empty()) route_.relayed.warning = *warning;
    }
    if (absl::Status refreshed = co_await RefreshStaleTables(); !refreshed.ok()) co_return refreshed;

    RelayedStatement& relayed = route_.relayed;
    session_.may_read_lazily |= words_.MayMention("incrementalCollect") || MentionsLazyReads(request_.overlay);
    relayed.pin->reads_lazily = session_.may_read_lazily;
    relayed.reads_while_fetched = !CannotReadWhileFetched(request_.statement);
    relayed.moves_database = MayMoveDatabase(request_.statement, words_);
    if (relayed.moves_database) {
      ++session_.moving_statements;
      session_.database.reset();
    }
    co_return absl::OkStatus();
  }

  absl::StatusOr<std::string> LookForLeftovers(const TableName& table, const PartitionFilter& spec) const {
    QuietObserver observer;
    absl::StatusOr<std::string> warning;
    const absl::Status opened = proxy_.workbench.WithWorkshop(session_.login, observer, [&](const Workshop& shop) {
      warning = CheckLeftovers(shop, table, spec);
      return absl::OkStatus();
    });
    return opened.ok() ? warning : absl::UnavailableError(opened.message());
  }

  Async<absl::Status> RefreshStaleTables() {
    for (TableName& table : site_.traffic.ChangesSince(session_.changes_seen))
      session_.stale_tables.insert(std::move(table));
    if (session_.stale_tables.empty()) co_return absl::OkStatus();
    if (absl::Status learnt = co_await LearnDialect(); !learnt.ok()) co_return learnt;
    const std::string_view refresh = proxy_.dialect->refresh_session;
    for (const TableName& table : std::set(session_.stale_tables)) {
      const Layout* owner = snapshot().FindOwner(table);
      if (owner == nullptr) owner = snapshot().Find(table);
      const bool named =
          words_.MayMention(table.table) ||
          (owner != nullptr && (words_.MayMention(owner->name.table) || words_.MayMention(owner->AllView().table)));
      if (!named && session_.stale_tables.size() > kFewStaleTables) continue;
      if (!refresh.empty()) {
        const absl::Status refreshed =
            (co_await engine_.Execute(session_.handle, absl::Substitute(refresh, QuoteName(table)))).status();
        const bool needed = std::ranges::count(route_.plan.tables, owner) > 0 && !absl::IsNotFound(refreshed);
        if (!refreshed.ok() && (needed || absl::IsUnauthenticated(refreshed))) co_return refreshed;
      }
      session_.stale_tables.erase(table);
    }
    co_return absl::OkStatus();
  }

  Proxy& proxy_;
  Site& site_;
  EngineLink& engine_;
  Session& session_;
  const hs2::ExecuteRequest& request_;
  const WordSet words_;
  Route route_;
};

}  // namespace

Async<absl::StatusOr<Route>> RouteStatement(Proxy& proxy, EngineLink& engine, Session& session,
                                            const hs2::ExecuteRequest& request) {
  Router router(proxy, engine, session, request);
  co_return co_await router.Run();
}

Async<std::shared_ptr<Pin>> AwaitPin(Traffic& traffic, const WordSet& words) {
  while (true) {
    if (std::shared_ptr<Pin> pin = traffic.Enter(words)) co_return pin;
    asio::steady_timer timer(co_await asio::this_coro::executor, std::chrono::milliseconds(20));
    co_await timer.async_wait();
  }
}

bool MentionsLazyReads(const std::map<std::string, std::string>& settings) {
  return std::ranges::any_of(settings,
                             [](const auto& entry) { return absl::StrContains(entry.first, "incrementalCollect"); });
}

}  // namespace seam
