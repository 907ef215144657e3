#include "rewriter/statements/live_tables.h"

namespace seam {
namespace {

std::vector<Edit> Redirect(const Name& name, const PlanningContext& context, Plan& plan) {
  const Layout* listed = name.parts.empty() ? nullptr : context.FindListed(name);
  if (listed == nullptr || !listed->live_table || context.FindEnrolled(name) == nullptr) return {};
  plan.tables.push_back(listed);
  // SHOW COLUMNS FROM t IN db has the database elsewhere, and Hive takes it only once.
  if (name.parts.size() > name.spans.size()) return {{name.span, QuoteName(listed->live_table->table)}};
  return {{name.span, context.CatalogPrefix() + QuoteName(*listed->live_table)}};
}

}  // namespace

std::vector<Edit> NameLiveTables(const Statement& statement, const PlanningContext& context, Plan& plan) {
  using Kind = Statement::Kind;
  switch (statement.kind) {
    case Kind::kQuery:
    case Kind::kCache:
    case Kind::kDropDatabase:
    case Kind::kShowTables:
    case Kind::kShowAdvice:
      return {};
    case Kind::kCreateTable:
      return Redirect(statement.other, context, plan);
    default:
      // The engine then refuses to replace or to alter it as a view, as it would with any table.
      return statement.modifiers.contains("temporary") ? std::vector<Edit>()
                                                       : Redirect(statement.target, context, plan);
  }
}

std::vector<Edit> NameLiveTables(Tokens tokens, std::string_view sql, const PlanningContext& context, Plan& plan) {
  if (tokens.empty() || IsAny(tokens.front(), {"set", "reset", "use", "uncache"})) return {};
  const bool is_right = IsAny(tokens.front(), {"grant", "revoke", "deny"});
  const size_t lead =
      is_right ? FindOutside(tokens, {"on"})
               : FindOutside(tokens, {"table", "view", "refresh", "tblproperties", "metadata", "stats", "files"});
  if (lead == tokens.size()) return {};
  Tokens rest = tokens.subspan(lead + 1);
  for (const std::string_view filler : {"table", "stats", "in", "if", "exists"}) {
    if (rest.size() > 1) Consume(rest, {filler});
  }
  std::vector<Edit> edits = Redirect(ConsumeName(rest), context, plan);
  if (!is_right || edits.empty()) return edits;
  plan.prelude.push_back(ApplyEdits(sql, std::move(edits)));
  return {};
}

}  // namespace seam
