#include "rewriter/planner.h"

#include <algorithm>
#include <iterator>
#include <span>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "grammar/parser.h"
#include "rewriter/analyzer.h"
#include "rewriter/guards.h"
#include "rewriter/periods.h"
#include "rewriter/splice.h"
#include "rewriter/writes.h"

namespace seam {
namespace {

using Kind = Statement::Kind;

// IDENTIFIER('a' || 'b') becomes ab. Anything else in the clause is left for the guards.
std::vector<Edit> ResolveIdentifierClauses(const std::vector<Token>& tokens, const Dialect& dialect) {
  std::vector<Edit> edits;
  for (size_t i = 0; i + 3 < tokens.size(); ++i) {
    if (!tokens[i].Is("identifier") || !tokens[i + 1].Is("(")) continue;
    std::string name;
    size_t end = i + 2;
    for (; end < tokens.size() && (tokens[end].kind == Token::Kind::kString || tokens[end].Is("||")); ++end) {
      if (tokens[end].kind == Token::Kind::kString) name += tokens[end].text;
    }
    const absl::StatusOr<std::vector<Token>> parts = Tokenize(name, dialect.lexical);
    if (end == tokens.size() || !tokens[end].Is(")") || !parts.ok() || parts->size() % 2 == 0) continue;
    std::string quoted;
    bool is_name = true;
    for (size_t k = 0; k < parts->size(); ++k) {
      const Token& part = (*parts)[k];
      is_name &= k % 2 == 0 ? part.IsName() : part.Is(".");
      quoted += part.kind == Token::Kind::kWord ? QuoteName(part.span.In(name)) : std::string(part.span.In(name));
    }
    if (is_name) edits.push_back({{tokens[i].span.begin, tokens[end].span.end}, quoted});
  }
  return edits;
}

// The name in CREATE ... TEMPORARY {VIEW | TABLE} name, or in DROP {VIEW | TABLE} name.
void NoteTemporary(const std::vector<Token>& tokens, Plan& plan) {
  const std::span<const Token> head = std::span(tokens).first(std::min<size_t>(tokens.size(), 6));
  const auto object =
      std::ranges::find_if(head, [](const Token& token) { return token.Is("view") || token.Is("table"); });
  const auto is_noise = [](const Token& token) { return token.Is("if") || token.Is("not") || token.Is("exists"); };
  if (object == head.end()) return;
  const auto name = std::find_if_not(tokens.begin() + (object - head.begin()) + 1, tokens.end(), is_noise);
  if (name == tokens.end()) return;
  const bool temporary =
      std::any_of(head.begin(), object, [](const Token& token) { return token.Is("temp") || token.Is("temporary"); });
  if (head.front().Is("create") && temporary) plan.creates_temporary = name->text;
  if (head.front().Is("drop") && (name + 1 == tokens.end() || !(name + 1)->Is("."))) plan.drops_temporary = name->text;
}

absl::Status CheckDefinition(const Statement& statement, const Analysis& analysis, const Context& context) {
  ABSL_RETURN_IF_ERROR(CheckNotIdentifierClause(statement.target, context));
  const std::optional<TableName> target = context.Resolve(statement.target);
  const Layout* replaced = target ? context.snapshot.Find(*target) : nullptr;
  if (target && replaced == nullptr) replaced = context.snapshot.FindOwner(*target);
  if (replaced != nullptr) {
    return Refusal(*replaced, absl::StrCat("this statement would replace or shadow ", *target),
                   "Use another name, or run UNSET PARTITION POLICY first");
  }
  for (const TableRead& read : analysis.reads) {
    const std::optional<TableName> name = context.Resolve(read.ref->name);
    const Layout* layout = read.layout == nullptr && name ? context.snapshot.FindBehindView(*name) : read.layout;
    if (layout == nullptr || statement.kind != Kind::kStoreQuery) continue;
    return Refusal(*layout, "a view or cache over an enrolled table would go wrong at the next merge",
                   absl::StrCat("Use a WITH clause, or define the view over ", layout->AllView(),
                                ", which exists once a month is merged"));
  }
  return absl::OkStatus();
}

absl::StatusOr<Plan> PlanText(std::string_view sql, const Context& context);

absl::StatusOr<Plan> PlanQuery(std::string_view sql, const Statement& statement, const Context& context) {
  const Analysis analysis =
      Analyze(*statement.query, context.dialect, [&context](const Name& name) { return context.FindEnrolled(name); });
  if (statement.kind != Kind::kQuery) ABSL_RETURN_IF_ERROR(CheckDefinition(statement, analysis, context));
  ABSL_RETURN_IF_ERROR(CheckIndirectReads(analysis, context));
  if (std::vector<Edit> periods = WidenShortLiterals(analysis, sql); !periods.empty()) {
    const std::string widened = ApplyEdits(sql, std::move(periods));
    ABSL_ASSIGN_OR_RETURN(Plan plan, PlanText(widened, context));
    if (!plan.rewritten) plan.rewritten = widened;
    return plan;
  }

  Plan plan;
  ABSL_ASSIGN_OR_RETURN(std::vector<Edit> edits, SpliceLogicalTables(*statement.query, analysis, context, sql));
  for (const TableRead& read : analysis.reads) plan.tables.push_back(read.layout);
  for (const Insert& insert : statement.inserts) {
    ABSL_RETURN_IF_ERROR(CheckNotIdentifierClause(insert.table, context));
    ABSL_ASSIGN_OR_RETURN(std::optional<Edit> edit, AdaptInsert(insert, context));
    if (edit) edits.push_back(*std::move(edit));
    plan.tables.push_back(context.FindEnrolled(insert.table));
    const std::optional<TableName> target = context.Resolve(insert.table);
    if (target && !insert.overwrite && !statement.explained) plan.appends.emplace_back(*target, insert.partition);
  }
  std::erase(plan.tables, nullptr);
  if (!edits.empty()) plan.rewritten = ApplyEdits(sql, std::move(edits));
  return plan;
}

// Whether the engine's own answer is the right one.
bool IsForEngine(const Statement& statement, const Context& context) {
  const Layout* layout = statement.target.parts.empty() ? nullptr : context.FindEnrolled(statement.target);
  switch (statement.kind) {
    case Kind::kDescribe:
    case Kind::kShowColumns:
      return layout == nullptr || !layout->has_original_column || statement.explained;
    case Kind::kShowPartitions:
      return layout == nullptr || !layout->NeedsRewrite() || statement.explained;
    case Kind::kDropPartitions: {
      const std::optional<TableName> table = context.Resolve(statement.target);
      const bool ordinary = layout == nullptr && (!table || context.snapshot.FindOwner(*table) == nullptr);
      const bool temporary =
          statement.target.parts.size() == 1 && context.temporaries.contains(statement.target.parts[0]);
      return !statement.with_data && !statement.dry_run &&
             (statement.explained || statement.target_is_view || !table || temporary ||
              (ordinary && context.engine_decides_drops));
    }
    default:
      return false;
  }
}

absl::StatusOr<Plan> PlanCommand(std::string_view sql, Statement statement, const Context& context) {
  if (IsForEngine(statement, context)) return Plan();
  if (statement.explained) {
    return absl::InvalidArgumentError("EXPLAIN does not apply to seam's own statements. Use DRY RUN instead.");
  }
  TableName table;
  if (!statement.target.parts.empty()) {
    const std::optional<TableName> resolved = context.Resolve(statement.target);
    if (!resolved || statement.target_is_view) {
      return absl::InvalidArgumentError(
          absl::StrCat(statement.target.span.In(sql), ": ",
                       resolved ? "ALTER VIEW does not take this clause, because a view has no files of its own"
                                : "seam works only on tables in the engine's Hive metastore"));
    }
    table = *resolved;
  }
  return Plan{.command = Command{std::move(statement), std::move(table), std::string(sql)}};
}

absl::StatusOr<Plan> PlanText(std::string_view sql, const Context& context) {
  absl::StatusOr<Statement> statement = Parse(sql, context.dialect.lexical);
  if (!statement.ok()) {
    ABSL_ASSIGN_OR_RETURN(const std::vector<Token> tokens, Tokenize(sql, context.dialect.lexical));
    ABSL_RETURN_IF_ERROR(CheckUnparsed(tokens, statement.status(), context));
    return Plan();
  }
  if (statement->query) return PlanQuery(sql, *statement, context);
  if (statement->kind != Kind::kAddPartitions) return PlanCommand(sql, *std::move(statement), context);
  ABSL_RETURN_IF_ERROR(CheckAddPartitions(*statement, context));
  return Plan();
}

// The steps that work on tokens. Few statements need any, so they are kept off the common path.
absl::StatusOr<Plan> PlanWithTokens(std::string_view sql, const Context& context) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Token> tokens, Tokenize(sql, context.dialect.lexical));
  if (tokens.size() >= 2 && tokens[0].Is("explain") && tokens[1].Is("rewrite")) {
    const std::string_view inner = absl::StripAsciiWhitespace(sql.substr(tokens[1].span.end));
    if (tokens.size() == 2 || (tokens.size() > 3 && tokens[3].Is("rewrite") && tokens[2].Is("explain"))) {
      return absl::InvalidArgumentError("The form is: EXPLAIN REWRITE <statement>");
    }
    ABSL_ASSIGN_OR_RETURN(const Plan plan, PlanStatement(inner, context));
    if (plan.command) return Plan{.explanation = absl::StrCat("-- seam carries this out itself\n", inner)};
    return Plan{.explanation = plan.rewritten.value_or(std::string(inner))};
  }
  ABSL_ASSIGN_OR_RETURN(Plan plan,
                        PlanText(ApplyEdits(sql, ResolveIdentifierClauses(tokens, context.dialect)), context));
  NoteTemporary(tokens, plan);
  return plan;
}

}  // namespace

absl::StatusOr<Plan> PlanStatement(std::string_view sql, const Context& context) {
  const bool needs_tokens = AnyWord(sql, [](std::string_view word) {
    return word == "rewrite" || word == "identifier" || word == "temp" || word == "temporary" || word == "drop";
  });
  absl::StatusOr<Plan> plan = needs_tokens ? PlanWithTokens(sql, context) : PlanText(sql, context);
  if (!absl::IsResourceExhausted(plan.status())) return plan;
  return absl::ResourceExhaustedError(absl::StrCat(
      plan.status().message(), ", which is seam's limit for one that may name an enrolled table. Split it up."));
}

}  // namespace seam
