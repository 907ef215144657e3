#include "server/inquiry.h"

#include <algorithm>

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "lifecycle/commands/reconcile.h"
#include "lifecycle/engine/definitions.h"
#include "lifecycle/months/statistics.h"
#include "rewriter/branches.h"
#include "rewriter/sql_text.h"
#include "server/pools.h"

namespace seam {
namespace {

using Kind = Answer::Kind;
using Reply = absl::StatusOr<Answer>;

Async<absl::StatusOr<ResultSet>> Run(const Inquiry& inquiry, std::string sql) {
  return inquiry.engine.Execute(inquiry.session.handle, std::move(sql));
}

std::string NameOf(const Inquiry& inquiry, const TableName& name) {
  return name.database.empty() ? QuoteName(name.table) : inquiry.catalog_prefix + QuoteName(name);
}

// What the engine will not describe, it will not read either, and says so in its own words.
Reply Unknown(const absl::Status& failure) { return absl::IsUnauthenticated(failure) ? Reply(failure) : Answer(); }

absl::Status CannotTell(const TableName& name, const absl::Status& failure) {
  if (absl::IsUnauthenticated(failure)) return failure;
  return Refusal(name, absl::StrCat("seam must look at it before each use, and cannot: ", failure.message()),
                 "Ask for the right to describe it");
}

Async<absl::Status> CheckNoStrayMonth(const Inquiry& inquiry, const Layout& layout, const TableInfo& table) {
  const Dialect& dialect = *inquiry.proxy.dialect;
  const Site& site = inquiry.proxy.workbench.site;
  const std::string name = NameOf(inquiry, layout.name);
  const absl::StatusOr<ResultSet> listed = co_await Run(inquiry, "SHOW PARTITIONS " + name);
  const auto partitions = listed.ok() ? PartitionsIn(*listed, table, dialect) : listed.status();
  if (!partitions.ok()) co_return CannotTell(layout.name, partitions.status());

  for (const Partition& stray : FindStrayMonths(site, layout, *partitions)) {
    if (site.catalog.snapshot()->Find(layout.name) != &layout) co_return absl::AbortedError("");
    // MSCK REPAIR can bring back an emptied month that a job has just dropped.
    if (!dialect.refresh_session.empty())
      (co_await Run(inquiry, absl::Substitute(dialect.refresh_session, name))).IgnoreError();
    const std::string value = layout.time.OriginalOf(stray);
    const std::string is_stray = IsGenerationSql(layout.time, layout.time.GenerationOf(stray).value_or(Generation()));
    const absl::StatusOr<ResultSet> rows =
        co_await Run(inquiry, absl::Substitute("SELECT 1 FROM $0 WHERE $1 LIMIT 1", name, is_stray));
    if (rows.ok() && rows->rows.empty()) continue;
    co_return Refusal(layout, absl::StrCat("the month ", value, " was merged behind seam's back"),
                      absl::StrCat("Run ALTER TABLE ", layout.name, " SET PARTITION POLICY, which takes it in"));
  }
  co_return absl::OkStatus();
}

Async<Reply> AskAboutEnrolled(const Inquiry& inquiry, const Layout& layout, const TableInfo& table) {
  if (!StillMatches(layout, table)) {
    const bool shadowed = !table.is_marked && inquiry.proxy.dialect->show_temporary_view.empty() &&
                          inquiry.session.temporaries.contains(layout.name.table);
    if (shadowed) co_return Answer();
    const bool outdated = inquiry.proxy.workbench.site.catalog.snapshot()->Find(layout.name) != &layout;
    co_return outdated ? absl::AbortedError("") : absl::OutOfRangeError("");
  }
  if (layout.ShowsTimeColumns() && (!layout.time.nested() || layout.reserves_values)) {
    if (absl::Status sound = co_await CheckNoStrayMonth(inquiry, layout, table); !sound.ok()) co_return sound;
  }
  co_return Answer{Kind::kPlain};
}

Async<Reply> AskAboutRelation(const Inquiry& inquiry, const Question& question) {
  const TableName& name = question.name;
  const Dialect& dialect = *inquiry.proxy.dialect;
  const Layout* layout = inquiry.snapshot.Find(name);
  const absl::StatusOr<ResultSet> result = co_await Run(inquiry, "DESCRIBE FORMATTED " + NameOf(inquiry, name));
  if (!result.ok()) {
    const bool matters = question.kind == Question::Kind::kRelation &&
                         (layout != nullptr || inquiry.snapshot.FindBehindView(name) != nullptr);
    co_return matters && !absl::IsNotFound(result.status()) ? CannotTell(name, result.status())
                                                            : Unknown(result.status());
  }
  const Description description(*result);
  const TableInfo table = description.AsTable(name);
  if (question.kind == Question::Kind::kOwnMetadata)
    co_return Answer{table.has_own_metadata ? Kind::kValue : Kind::kNothing};
  if (layout != nullptr) co_return co_await AskAboutEnrolled(inquiry, *layout, table);
  if (!table.is_view) co_return table.is_marked ? Reply(absl::OutOfRangeError("")) : Answer{Kind::kPlain};
  if (question.kind == Question::Kind::kMark) co_return Answer{Kind::kPlain};
  // One that seam made, and has since forgotten, reads each tier as it is stored.
  if (absl::StrContains(description.Detail({"table properties"}), "seam.view_of=") ||
      description.details.contains("seam.view_of")) {
    co_return Answer{Kind::kPlain};
  }
  if (dialect.json_setting.empty()) co_return ViewInDescription(description, dialect);

  hs2::ExecuteRequest request;
  request.session = inquiry.session.handle;
  request.statement = "DESCRIBE EXTENDED " + NameOf(inquiry, name);
  request.__set_overlay({{std::string(dialect.json_setting), "json"}});
  const absl::StatusOr<ResultSet> as_json = co_await inquiry.engine.Execute(std::move(request));
  Reply view = as_json.ok() ? ViewInJson(*as_json) : as_json.status();
  co_return view.ok() ? view : CannotTell(name, view.status());
}

Async<Reply> AskAboutTemporaryView(const Inquiry& inquiry, const TableName& name) {
  const Dialect& dialect = *inquiry.proxy.dialect;
  // Outside the metastore's catalog, the statement needs one of its databases.
  std::string place = inquiry.catalog_prefix.empty() ? "" : absl::StrCat(" IN ", inquiry.catalog_prefix, "`default`");
  if (!name.database.empty()) place = " IN " + NameOf(inquiry, {"", name.database}).insert(0, inquiry.catalog_prefix);
  std::string pattern = name.table;
  std::ranges::replace_if(pattern, [](char c) { return !absl::ascii_isalnum(c) && c != '_'; }, '*');
  const absl::StatusOr<ResultSet> result =
      co_await Run(inquiry, absl::Substitute(dialect.show_temporary_view, place, QuoteString(pattern)));
  if (!result.ok()) co_return CannotTell(name, result.status());
  Answer view = TemporaryViewIn(*result, name.table, dialect);
  const auto own = inquiry.session.temporaries.find(name.table);
  if (own != inquiry.session.temporaries.end()) view.settings = own->second.settings;
  co_return view;
}

Async<Reply> AskAboutSession(const Inquiry& inquiry) {
  const std::vector<std::string_view>& kept = inquiry.proxy.dialect->settings_kept_by_views;
  Answer answer{.kind = Kind::kValue, .settings = Settings()};
  for (size_t i = 0; i < 3 && !kept.empty(); ++i) {
    const absl::StatusOr<ResultSet> result = co_await Run(inquiry, absl::StrCat("SET ", i < 2 ? kept[i] : ""));
    if (!result.ok()) co_return Unknown(result.status());
    for (const ResultSet::Row& row : result->rows) {
      const std::string key = Cell(row, 0);
      if (std::ranges::any_of(kept, [&key](std::string_view prefix) { return key.starts_with(prefix); }))
        (*answer.settings)[key] = Cell(row, 1);
    }
  }
  co_return answer;
}

// In a session of seam's own, whose settings let it learn many locations at once. What cannot be told counts as
// changed.
Answer FindUnchangedMonths(const Inquiry& inquiry, const Question& question) {
  Answer answer{Kind::kValue};
  QuietObserver observer(absl::InfiniteDuration());
  const absl::Status asked =
      inquiry.proxy.workbench.WithWorkshop(inquiry.session.login, observer, [&](const Workshop& shop) -> absl::Status {
        const Layout* layout = inquiry.snapshot.Find(question.name);
        if (layout == nullptr) return absl::OkStatus();
        ABSL_ASSIGN_OR_RETURN(answer.generations, FindUnchanged(shop, *layout, question.generations));
        return absl::OkStatus();
      });
  LOG_IF_EVERY_N_SEC(WARNING, !asked.ok(), 60) << question.name << ": its statistics go unused: " << asked.message();
  return answer;
}

Async<Reply> AskEngine(const Inquiry& inquiry, const Question& question) {
  if (question.kind == Question::Kind::kUnchanged) {
    co_return co_await RunOn(inquiry.proxy.lookups,
                             [&inquiry, &question] { return FindUnchangedMonths(inquiry, question); });
  }
  using Asked = Question::Kind;
  const Dialect& dialect = *inquiry.proxy.dialect;
  if (question.kind == Asked::kRelation || question.kind == Asked::kMark || question.kind == Asked::kOwnMetadata)
    co_return co_await AskAboutRelation(inquiry, question);
  if (question.kind == Asked::kTemporaryView) co_return co_await AskAboutTemporaryView(inquiry, question.name);
  if (question.kind == Asked::kSessionSettings) co_return co_await AskAboutSession(inquiry);

  const std::string_view statement =
      question.kind == Asked::kFunction ? dialect.describe_function : dialect.describe_view_settings;
  const std::string sql = question.kind == Asked::kValue
                              ? absl::StrCat("SELECT CAST(", question.expression, "\n AS STRING)")
                              : absl::Substitute(statement, NameOf(inquiry, question.name));
  const absl::StatusOr<ResultSet> result = co_await Run(inquiry, sql);
  if (!result.ok()) co_return Unknown(result.status());
  if (question.kind == Asked::kFunction) {
    Reply function = FunctionIn(*result, dialect);
    co_return function.ok() ? function : CannotTell(question.name, function.status());
  }
  if (question.kind == Asked::kViewSettings)
    co_return Answer{.kind = Kind::kValue, .settings = ViewSettingsIn(*result)};
  if (result->rows.size() != 1 || !result->rows.front().front()) co_return Answer();
  co_return Answer{Kind::kValue, *result->rows.front().front()};
}

}  // namespace

Async<Reply> Inquiry::Ask(Question question) const {
  const JobConfig& config = proxy.workbench.site.config;
  const Layout* layout = question.kind == Question::Kind::kRelation ? snapshot.Find(question.name) : nullptr;
  const int64_t version = layout == nullptr ? 0 : layout->version;
  const bool is_sessions_own = session.temporaries.contains(question.name.table);
  // Without a lease, only its mark at the engine shows that another replica has enrolled a table.
  const bool is_cut_off = proxy.workbench.site.catalog.IsCutOff();
  if (const Answer* recent = proxy.answers.Find(question, version);
      recent != nullptr && !is_sessions_own && !is_cut_off)
    co_return *recent;

  Reply reply = co_await AskEngine(*this, question);
  if (!reply.ok() || reply->kind != Kind::kPlain || is_sessions_own) co_return reply;
  absl::Duration lifetime = layout != nullptr ? config.recheck_enrolled : config.recheck_tables;
  if (question.name.database.empty()) {  // Built in, or else of whichever database is current.
    const bool built_in = question.kind == Question::Kind::kFunction && !absl::StrContains(reply->shown_name, '.');
    lifetime = built_in ? absl::InfiniteDuration() : absl::ZeroDuration();
  }
  if (question.kind != Question::Kind::kTemporaryView) proxy.answers.Keep(question, version, *reply, lifetime);
  co_return reply;
}

}  // namespace seam
