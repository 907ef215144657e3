#include "server/replay.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "rewriter/planner.h"
#include "rewriter/screen.h"
#include "rewriter/token_run.h"
#include "server/query_log.h"
#include "server/text_file.h"

namespace seam {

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

absl::StatusOr<Layout> ImaginedLayout(TableInfo table, Policy policy, std::set<Month> months) {
  if (policy.in_place && !FindColumn(table.data_columns, policy.original_column))
    table.data_columns.push_back({policy.original_column, "string"});
  ABSL_ASSIGN_OR_RETURN(Layout layout, Layout::Create(table, std::move(policy)));
  if (months.empty()) months.emplace(1970, 1);
  const TableName home = layout.policy.in_place ? table.name : layout.policy.companion_table;
  for (const Month month : months) layout.months[month] = {.table = home, .generation = {month}};
  layout.tier_tables = {layout.policy.companion_table, layout.policy.archive_table};
  return layout;
}

Replay::Replay(const Snapshot& snapshot, const Dialect& dialect, std::string database)
    : context_{snapshot, dialect, std::move(database)} {
  context_.facts = &facts_;
}

Verdict Replay::Judge(const std::string& sql) {
  const absl::StatusOr<Plan> plan =
      NeedsPlanning(sql, context_.snapshot, context_.temporaries) ? PlanStatement(sql, context_) : Plan();
  Verdict verdict = Verdict::Of(plan);
  reads_.clear();
  for (const Question& question : std::exchange(facts_.open, {})) {
    if (question.kind != Question::Kind::kRelation) continue;
    reads_.insert(question.name);
    // Only the engine has the text of a stored view.
    const Layout* behind = context_.snapshot.FindBehindView(question.name);
    if (behind != nullptr && verdict.action == Action::kRelay) verdict.action = Action::kRewrite;
    if (behind != nullptr) verdict.tables.insert(behind->name);
    if (context_.snapshot.Find(question.name) != nullptr) verdict.tables.insert(question.name);
  }
  if (plan.ok()) Remember(sql);
  return verdict;
}

void Replay::Remember(const std::string& sql) {
  const std::vector<Token> tokens = TokenizeStart(sql, context_.dialect.lexical).first;
  Tokens rest = tokens;
  if (Consume(rest, {"use"}) && !rest.empty())
    context_.database = rest[std::max<size_t>(FindOutside(rest, {";"}), 1) - 1].text;
  const size_t as = FindOutside(tokens, {"as"});
  if (as == tokens.size() || FindOutside(tokens, {"view"}) > as) return;
  const absl::StatusOr<Statement> statement = Parse(sql, context_.dialect.lexical);
  if (!statement.ok() || statement->kind != Statement::Kind::kStoreView) return;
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

}  // namespace seam
