#include "server/router.h"

#include <algorithm>
#include <array>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/steady_timer.hpp>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lifecycle/commands/reconcile.h"
#include "lifecycle/drop/leftover_check.h"
#include "rewriter/glance.h"
#include "rewriter/screen.h"
#include "server/inquiry.h"
#include "server/pools.h"
#include "server/session_state.h"
#include "server/shadow.h"
#include "server/upkeep.h"
#include "server/variables.h"

namespace seam {
namespace {

namespace asio = boost::asio;

// Even a pass over the words of a longer statement would hold other connections up.
constexpr size_t kLongStatement = size_t{64} << 10;

// Each level of views takes one, and so does each change that is found.
constexpr int kMostRounds = 300;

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
  Router(Proxy& proxy, EngineLink& engine, Session& session, const hs2::ExecuteRequest& request,
         const Clearance& clearance)
      : proxy_(proxy),
        site_(proxy.workbench.site),
        engine_(engine),
        session_(session),
        request_(request),
        clearance_(clearance) {}

  Async<absl::StatusOr<Route>> Run() {
    if (IsLong()) {
      words_ = co_await RunOn(Parsers(), [this] { return WordSet(request_.statement); });
    } else {
      words_ = WordSet(request_.statement);
    }
    for (const auto& [name, temporary] : session_.temporaries) {
      if (words_.MayMention(name)) words_.Add(temporary.words);
    }
    if (clearance_.is_pinned) {
      route_.relayed.pin = std::make_shared<Pin>(site_.catalog.snapshot(), words_);
      route_.relayed.pin->term = site_.catalog.term();
    } else {
      co_await PinAnew();
    }
    if (proxy_.shadow != nullptr) {
      if (absl::Status safe = CheckStillUnmerged(snapshot(), words_); !safe.ok()) co_return safe;
      co_return std::move(route_);
    }
    absl::Status status;
    bool needs_plan = false;
    if (IsLong()) {
      const Temporaries temporaries = session_.temporaries;
      needs_plan =
          co_await RunOn(Parsers(), [&] { return NeedsPlanning(request_.statement, snapshot(), temporaries); });
    } else {
      needs_plan = NeedsPlanning(request_.statement, snapshot(), session_.temporaries) && !IsKnownToBePlain();
    }
    if (!clearance_.verbatim && (needs_plan || site_.leftovers.MayConcern(words_))) status = co_await MakePlan();
    if (status.ok() && !route_.plan.command && !route_.plan.explanation) status = co_await PrepareEngine();
    if (!status.ok()) co_return status;
    const Plan& plan = route_.plan;
    route_.relayed.needs_lease = clearance_.verbatim || plan.command || plan.rewritten || !plan.tables.empty();
    if (route_.relayed.needs_lease && !site_.traffic.IsBacked(*route_.relayed.pin)) co_return CutOff();
    co_return std::move(route_);
  }

 private:
  const Snapshot& snapshot() const { return route_.relayed.pin->snapshot(); }

  bool IsLong() const { return request_.statement.size() > kLongStatement; }
  asio::thread_pool& Parsers() const { return IsLong() ? proxy_.long_parsers : proxy_.parsers; }

  bool IsKnownToBePlain() const {
    const std::optional<CurrentDatabase>& database = session_.database;
    if (proxy_.dialect == nullptr || !database || !database->in_default_catalog || site_.catalog.IsCutOff() ||
        ConcernsSeam(request_.statement, snapshot(), session_.temporaries)) {
      return false;
    }
    const std::optional<std::vector<Question>> questions = Glance(request_.statement, *proxy_.dialect, database->name);
    const auto is_plain = [this](const Question& question) { return proxy_.answers.Find(question, 0) != nullptr; };
    if (!questions || !std::ranges::all_of(*questions, is_plain)) return false;
    for (const Question& question : *questions) CountRead(question);
    return true;
  }

  Async<absl::Status> MakePlan() {
    absl::StatusOr<std::string> sql = request_.statement;
    absl::Status known = co_await LearnDialect(proxy_, engine_, session_);
    if (known.ok() && proxy_.dialect->substitutes_variables && absl::StrContains(*sql, "${")) {
      sql = co_await SubstituteVariables(engine_, request_);
      known = sql.status();
    }
    absl::StatusOr<CurrentDatabase> database = CurrentDatabase();
    if (known.ok()) database = co_await LearnDatabase(*proxy_.dialect, engine_, session_);
    known.Update(database.status());
    // With nothing enrolled, seam only looks for marks, which an engine that it cannot question does not have.
    const bool is_precaution = snapshot().layouts().empty() && !absl::IsUnauthenticated(known);
    if (!known.ok())
      co_return is_precaution && !ConcernsSeam(request_.statement, snapshot(), session_.temporaries) ? absl::OkStatus()
                                                                                                     : known;

    if (!database->in_default_catalog) route_.catalog_prefix = absl::StrCat(proxy_.dialect->default_catalog, ".");

    for (int round = 0; round < kMostRounds; ++round) {
      const Context context{snapshot(),
                            *proxy_.dialect,
                            database->name,
                            database->in_default_catalog,
                            session_.temporaries,
                            site_.config.engine_decides_drops,
                            &facts_,
                            clearance_};
      absl::StatusOr<Plan> plan = co_await RunOn(Parsers(), [&sql, &context] { return PlanStatement(*sql, context); });
      const absl::StatusOr<bool> stands = co_await AnswerQuestions();
      if (!stands.ok()) co_return stands.status();
      if (!*stands) continue;
      if (!plan.ok()) co_return plan.status();
      route_.plan = *std::move(plan);
      for (const auto& [question, answer] : facts_.answers) {
        if (answer.kind == Answer::Kind::kPlain) CountRead(question);
      }
      // seam's own statements, too, need a session that the engine still knows.
      if (route_.plan.command) co_return (co_await engine_.ProductName(session_.handle)).status();
      co_return co_await NoteTemporaries();
    }
    co_return absl::AbortedError("the tables of this statement keep changing. Run it again.");
  }

  void CountRead(const Question& question) const {
    if (question.kind == Question::Kind::kRelation) site_.queries.Add(question.name);
  }

  int64_t VersionOf(const TableName& table) const {
    const Layout* layout = snapshot().Find(table);
    return layout == nullptr ? 0 : layout->version;
  }

  Inquiry NewInquiry() const { return {proxy_, engine_, session_, snapshot(), route_.catalog_prefix}; }

  // Returns whether the plan that left them open stands.
  Async<absl::StatusOr<bool>> AnswerQuestions() {
    const WordSet words_before = words_;
    bool as_assumed = true;
    bool outdated = false;
    for (const Question& question : std::exchange(facts_.open, {})) {
      const Inquiry inquiry = NewInquiry();
      absl::StatusOr<Answer> answer = co_await inquiry.Ask(question);
      if (absl::IsOutOfRange(answer.status())) {
        const int64_t version = VersionOf(question.name);
        const absl::Status reconciled = co_await ReconcileUnpinned(question.name);
        if (VersionOf(question.name) != version) co_return false;
        if (!reconciled.ok()) co_return reconciled;
        facts_.answers[question] = {Answer::Kind::kPlain};
        co_return false;
      }
      outdated = absl::IsAborted(answer.status());
      if (outdated) break;
      if (!answer.ok()) co_return answer.status();
      // A view from another database may have to qualify a stored function.
      as_assumed &= answer->kind == Answer::Kind::kPlain && !absl::StrContains(answer->shown_name, '.');
      if (answer->kind != Answer::Kind::kValue) words_.Add(WordSet(answer->text));
      facts_.answers[question] = *std::move(answer);
    }
    // The pin must cover the tables that views lead to.
    if (outdated || words_ != words_before) co_await PinAnew();
    co_return as_assumed && !outdated;
  }

  Async<void> PinAnew() {
    route_.relayed.pin.reset();
    route_.relayed.pin = co_await AwaitPin(site_.traffic, words_);
  }

  // It waits for the table's job, which may be waiting for this statement's pin.
  Async<absl::Status> ReconcileUnpinned(TableName table) {
    route_.relayed.pin.reset();
    const absl::Status status = co_await RunOn(proxy_.lookups, [this, &table] {
      QuietObserver observer(site_.config.cleanup_wait);
      return proxy_.workbench.WithWorkshop(session_.login, observer, [&](const Workshop& shop) {
        return Reconcile(shop.For(request_.statement), table);
      });
    });
    co_await PinAnew();
    co_return status;
  }

  Async<absl::Status> NoteTemporaries() {
    const bool asks = !snapshot().layouts().empty() && !proxy_.dialect->show_temporary_view.empty();
    const Inquiry inquiry = NewInquiry();
    for (const std::string& name : route_.plan.creates_temporaries) {
      // If the statement fails, an earlier one of this name stays, so its words do too.
      Temporary made{words_};
      for (const auto& entry : Temporaries(session_.temporaries)) {
        if (entry.first == name || !words_.MayMention(entry.first)) continue;
        const Question as_view{Question::Kind::kTemporaryView, {"", entry.first}};
        const bool known_gone =
            facts_.answers.contains(as_view) && facts_.answers[as_view].kind == Answer::Kind::kNothing;
        if (!known_gone) made.earlier.insert(entry.first);
      }
      if (asks) {
        const Question settings{Question::Kind::kSessionSettings};
        const absl::StatusOr<Answer> answer = co_await inquiry.Ask(settings);
        if (!answer.ok()) co_return answer.status();
        made.settings = answer->settings;
      }
      session_.temporaries[name] = std::move(made);
    }
    co_return absl::OkStatus();
  }

  Async<absl::Status> PrepareEngine() {
    for (const auto& append : route_.plan.appends) {
      if (!site_.leftovers.Has(append.first)) continue;
      absl::StatusOr<std::string> warning =
          co_await RunOn(proxy_.lookups, [this, &append] { return LookForLeftovers(append.first, append.second); });
      if (absl::IsFailedPrecondition(warning.status())) co_return warning.status();
      if (!warning.ok())
        warning = absl::StrCat("Warning: cannot check ", append.first,
                               " for the files of dropped partitions: ", warning.status().message());
      if (!warning->empty()) route_.plan.warnings.push_back(*warning);
    }
    const absl::Status refreshed =
        co_await RefreshStaleTables(proxy_, engine_, session_, *route_.relayed.pin, route_.plan, route_.catalog_prefix);
    if (!refreshed.ok()) co_return refreshed;
    if (route_.plan.rewritten && proxy_.dialect->substitutes_variables) {
      absl::Status sound = co_await ProtectNames(engine_, request_, *route_.plan.rewritten);
      for (std::string& statement : route_.plan.prelude)
        sound.Update(co_await ProtectNames(engine_, request_, statement));
      if (!sound.ok()) co_return sound;
    }

    for (const std::string& statement : route_.plan.prelude) {
      const absl::Status prepared = (co_await engine_.Execute(session_.handle, statement)).status();
      if (!prepared.ok()) co_return prepared;
    }
    if (words_.MayMention("rename") ||
        (words_.MayMention("create") && (words_.MayMention("view") || words_.MayMention("function")))) {
      proxy_.answers.Forget(words_);
    }

    RelayedStatement& relayed = route_.relayed;
    relayed.warning = absl::StrJoin(route_.plan.warnings, "\n");
    relayed.edits = ReplyEdits(route_.plan, relayed.pin);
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
    QuietObserver observer(absl::InfiniteDuration());
    absl::StatusOr<std::string> warning;
    const absl::Status opened = proxy_.workbench.WithWorkshop(session_.login, observer, [&](const Workshop& shop) {
      warning = CheckLeftovers(shop, table, spec);
      return absl::OkStatus();
    });
    return opened.ok() ? warning : absl::UnavailableError(opened.message());
  }

  Proxy& proxy_;
  Site& site_;
  EngineLink& engine_;
  Session& session_;
  const hs2::ExecuteRequest& request_;
  const Clearance& clearance_;
  WordSet words_;  // Of the statement, and of the views that it uses.
  Facts facts_;
  Route route_;
};

}  // namespace

Async<absl::StatusOr<Route>> RouteStatement(Proxy& proxy, EngineLink& engine, Session& session,
                                            const hs2::ExecuteRequest& request, const Clearance& clearance) {
  Router router(proxy, engine, session, request, clearance);
  co_return co_await router.Run();
}

Async<std::shared_ptr<Pin>> AwaitPin(Traffic& traffic, const WordSet& words) {
  while (true) {
    if (std::shared_ptr<Pin> pin = traffic.Enter(words)) co_return pin;
    co_await Sleep(absl::Milliseconds(20));
  }
}

bool MentionsLazyReads(const std::map<std::string, std::string>& settings) {
  return std::ranges::any_of(settings,
                             [](const auto& entry) { return absl::StrContains(entry.first, "incrementalCollect"); });
}

}  // namespace seam
