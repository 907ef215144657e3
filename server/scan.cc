#include "server/scan.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "rewriter/planner.h"
#include "rewriter/screen.h"
#include "rewriter/tables_read.h"
#include "rewriter/token_run.h"
#include "server/config.h"
#include "server/query_log.h"
#include "server/text_file.h"

namespace seam {
namespace {

// The table as it might be, with only its time columns known, once a month has been merged.
absl::StatusOr<std::shared_ptr<const Layout>> ImaginedLayout(const TableName& name, Settings settings) {
  ABSL_ASSIGN_OR_RETURN(Policy policy, Policy::Parse(name, std::move(settings)));
  TableInfo table{.name = name, .location = "file:/" + name.table};
  for (const std::string& column : policy.time_columns) table.partition_columns.push_back({column, "string"});
  if (!policy.time_column.empty()) table.data_columns.push_back({policy.time_column, "timestamp"});
  if (policy.in_place) table.data_columns.push_back({policy.original_column, "string"});
  ABSL_ASSIGN_OR_RETURN(Layout layout, Layout::Create(table, std::move(policy)));
  const TableName home = layout.policy.in_place ? name : layout.policy.companion_table;
  layout.months[Month(1970, 1)] = {.table = home, .generation = {Month(1970, 1)}};
  layout.tier_tables = {layout.policy.companion_table, layout.policy.archive_table};
  return std::make_shared<const Layout>(std::move(layout));
}

// TOML, or the SET PARTITION POLICY statements themselves.
absl::StatusOr<PolicySettings> ReadPolicies(const std::string& path, const Dialect& dialect) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path));
  const std::vector<Token> start = TokenizeStart(text, dialect.lexical).first;
  if (start.empty() || !start.front().Is("alter")) return ParsePolicyFile(path, text);
  const Snapshot nothing(0, {});
  PolicySettings policies;
  for (const LoggedStatement& logged : SplitSqlLog(text, dialect)) {
    const absl::StatusOr<Plan> plan =
        logged.sql.ok() ? PlanStatement(*logged.sql, {nothing, dialect}) : logged.sql.status();
    if (!plan.ok() || !plan->command || plan->command->statement.kind != Statement::Kind::kSetPolicy) {
      return absl::InvalidArgumentError(
          absl::StrCat(path, ":", logged.line, ": ",
                       plan.ok() ? "expected ALTER TABLE ... SET PARTITION POLICY" : plan.status().message()));
    }
    Settings& settings = policies[plan->command->table];
    for (const auto& [key, value] : plan->command->statement.settings) settings[key] = value;
  }
  return policies;
}

// What one statement comes to.
struct Finding {
  absl::StatusOr<std::set<std::string>> tables;
  std::string action;  // With policies: relay, rewrite, command or refuse.
  std::string reason;
};

// Stands in for the engine: it follows USE, and knows the views that the log itself makes.
class Replay {
 public:
  Replay(const Snapshot& snapshot, const Dialect& dialect) : context_{snapshot, dialect} { context_.facts = &facts_; }

  void Judge(const std::string& sql, Finding& finding) {
    const absl::StatusOr<Plan> plan =
        NeedsPlanning(sql, context_.snapshot, context_.temporaries) ? PlanStatement(sql, context_) : Plan();
    facts_.open.clear();
    finding.reason = plan.status().message();
    finding.action = !plan.ok() ? "refuse" : "relay";
    if (!plan.ok()) return;
    if (plan->rewritten || plan->filter) finding.action = "rewrite";
    if (plan->command || plan->explanation) finding.action = "command";
    Remember(sql);
  }

 private:
  void Remember(const std::string& sql) {
    const std::vector<Token> tokens = TokenizeStart(sql, context_.dialect.lexical).first;
    Tokens rest = tokens;
    if (Consume(rest, {"use"}) && !rest.empty())
      context_.database = rest[std::max<size_t>(FindOutside(rest, {";"}), 1) - 1].text;
    const absl::StatusOr<Statement> statement = Parse(sql, context_.dialect.lexical);
    const size_t as = FindOutside(tokens, {"as"});
    if (!statement.ok() || statement->kind != Statement::Kind::kStoreView || as == tokens.size()) return;
    const Answer view{
        .kind = Answer::Kind::kView, .text = sql.substr(tokens[as].span.end), .database = context_.database};
    const std::string& name = statement->target.parts.back();
    if (statement->modifiers.contains("temporary")) {
      Temporary made;
      for (const auto& [earlier, temporary] : context_.temporaries) made.earlier.insert(earlier);
      made.earlier.erase(name);
      const bool global = statement->modifiers.contains("global");
      if (!global) context_.temporaries[name] = std::move(made);
      facts_.answers[{Question::Kind::kTemporaryView, {global ? "global_temp" : "", name}}] = view;
    } else if (const std::optional<TableName> stored = context_.Resolve(statement->target)) {
      facts_.answers[{Question::Kind::kRelation, *stored}] = view;
    }
  }

  Facts facts_;
  Context context_;
};

std::string AsJson(const Finding& finding) {
  nlohmann::ordered_json line = {{"ok", finding.tables.ok()}};
  if (finding.tables.ok()) line["tables"] = *finding.tables;
  if (!finding.tables.ok()) line["error"] = finding.tables.status().message();
  if (!finding.action.empty()) line["action"] = finding.action;
  if (!finding.reason.empty()) line["reason"] = finding.reason;
  return line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

absl::Status ScanLog(const ScanOptions& options, std::ostream& out) {
  const Dialect& dialect = *options.dialect;
  Snapshot::Layouts layouts;
  if (!options.policies.empty()) {
    ABSL_ASSIGN_OR_RETURN(const PolicySettings policies, ReadPolicies(options.policies, dialect));
    if (policies.empty()) return absl::InvalidArgumentError(absl::StrCat(options.policies, " names no table"));
    for (const auto& [name, settings] : policies) {
      ABSL_ASSIGN_OR_RETURN(layouts[name], ImaginedLayout(name, settings),
                            _.SetPrepend() << options.policies << ": " << name << ": ");
    }
  }
  const Snapshot snapshot(0, std::move(layouts));
  Replay replay(snapshot, dialect);

  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadTextFile(options.file));
  const bool is_json =
      absl::EndsWithIgnoreCase(options.file, ".jsonl") || absl::StripLeadingAsciiWhitespace(text).starts_with("{\"");
  const std::vector<LoggedStatement> statements = is_json ? SplitJsonLog(text) : SplitSqlLog(text, dialect);
  std::map<std::string, size_t> counts;
  for (const LoggedStatement& logged : statements) {
    Finding finding{logged.sql.ok() ? TablesRead(*logged.sql, dialect) : logged.sql.status()};
    if (!options.policies.empty() && logged.sql.ok()) replay.Judge(*logged.sql, finding);
    ++counts[finding.action];
    counts["parse"] += finding.tables.ok() ? 1 : 0;
    if (options.json) {
      out << AsJson(finding) << "\n";
      continue;
    }
    const std::string place = absl::StrCat(options.file, ":", logged.line, ": ");
    if (finding.action == "refuse") {
      out << place << "would be refused: " << finding.reason << "\n";
    } else if (!finding.tables.ok()) {
      out << place << "does not parse: " << finding.tables.status().message() << "\n";
    } else if (finding.action == "rewrite") {
      out << place << "would be rewritten\n";
    }
  }
  if (options.json) return absl::OkStatus();
  out << counts["parse"] << " of " << statements.size() << " statement(s) parse";
  if (!options.policies.empty()) {
    out << "; " << counts["relay"] << " would be relayed, " << counts["rewrite"] << " rewritten, " << counts["command"]
        << " carried out by seam and " << counts["refuse"] << " refused";
  }
  out << "\n";
  return absl::OkStatus();
}

}  // namespace seam
