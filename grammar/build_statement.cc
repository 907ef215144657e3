#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "grammar/tokens.h"
#include "grammar/tree_builder.h"

namespace seam::grammar {

Statement TreeBuilder::BuildStatement(P::RootContext& root) {
  using Kind = Statement::Kind;
  Statement statement;
  statement.explained = root.EXPLAIN() != nullptr;
  P::StatementContext* context = root.statement();
  if (auto* target = context->getRuleContext<P::NameContext>(0)) statement.target = BuildName(*target);
  if (auto* query = context->getRuleContext<P::QueryContext>(0)) statement.query = BuildQuery(*query);
  if (auto* spec = context->getRuleContext<P::PartitionSpecContext>(0)) {
    statement.partitions.push_back(BuildPartitionFilter(*spec));
  }
  statement.inserts = std::move(inserts_);

  if (dynamic_cast<P::DescribeTableContext*>(context) != nullptr) {
    statement.kind = Kind::kDescribe;
  } else if (auto* define = dynamic_cast<P::DefineContext*>(context)) {
    const bool table = define->CREATE() != nullptr && define->TABLE() != nullptr;
    statement.kind = table ? Kind::kCreateTableAs : Kind::kStoreQuery;
  } else if (auto* alter = dynamic_cast<P::AlterContext*>(context)) {
    statement.target_is_view = alter->VIEW() != nullptr;
    statement.dry_run = alter->DRY() != nullptr;
    BuildAlteration(*alter->alteration(), statement);
  } else if (auto* partitions = dynamic_cast<P::ShowPartitionsContext*>(context)) {
    statement.kind = partitions->PHYSICAL() != nullptr ? Kind::kShowPhysicalPartitions : Kind::kShowPartitions;
  } else if (auto* columns = dynamic_cast<P::ShowColumnsContext*>(context)) {
    statement.kind = Kind::kShowColumns;
    if (columns->identifier() != nullptr) {
      statement.target.parts = {NameOf(*columns->identifier()), statement.target.parts.back()};
    }
  } else if (auto* catalog = dynamic_cast<P::ShowCatalogContext*>(context)) {
    statement.kind = catalog->JOBS() != nullptr ? Kind::kShowJobs : Kind::kShowPolicies;
  }
  return statement;
}

void TreeBuilder::BuildAlteration(P::AlterationContext& context, Statement& statement) {
  using Kind = Statement::Kind;
  if (auto* drop = dynamic_cast<P::DropPartitionsContext*>(&context)) {
    statement.kind = Kind::kDropPartitions;
    statement.if_exists = drop->IF() != nullptr;
    statement.with_data = drop->DATA() != nullptr;
    statement.purge = drop->PURGE() != nullptr;
    for (auto* spec : drop->partitionSpec()) statement.partitions.push_back(BuildPartitionFilter(*spec));
  } else if (auto* add = dynamic_cast<P::AddPartitionsContext*>(&context)) {
    statement.kind = Kind::kAddPartitions;
    for (auto* spec : add->partitionSpec()) statement.partitions.push_back(BuildPartitionFilter(*spec));
  } else if (auto* set = dynamic_cast<P::SetPolicyContext*>(&context)) {
    statement.kind = Kind::kSetPolicy;
    for (const auto* setting : set->setting()) {
      statement.settings.emplace_back(absl::AsciiStrToLower(ValueOf(setting->start)), ValueOf(setting->stop));
    }
  } else if (auto* unset = dynamic_cast<P::UnsetPolicyContext*>(&context)) {
    statement.kind = Kind::kUnsetPolicy;
    statement.restore = unset->RESTORE() != nullptr;
  } else if (auto* move = dynamic_cast<P::MoveMonthsContext*>(&context)) {
    const size_t verb = move->verb->getType();
    if (verb == P::MERGE) statement.kind = Kind::kMerge;
    if (verb == P::ARCHIVE) statement.kind = Kind::kArchive;
    if (verb == P::SPLIT) statement.kind = Kind::kSplit;
    if (verb == P::RESTORE) statement.kind = Kind::kRestore;
    statement.before = move->BEFORE() != nullptr;
    statement.month = ValueOf(move->stop);
  } else {
    statement.kind = context.start->getType() == P::APPLY ? Kind::kApplyPolicy : Kind::kVerify;
  }
}

PartitionFilter TreeBuilder::BuildPartitionFilter(P::PartitionSpecContext& context) {
  PartitionFilter filter;
  for (auto* entry : context.partitionCondition()) {
    PartitionCondition& condition = filter.emplace_back();
    condition.column = NameOf(*entry->identifier());
    if (entry->expr() == nullptr) continue;
    condition.comparator = TextOf(entry->COMPARISON()->getSymbol());
    const Expr value = BuildExpr(*entry->expr());
    const std::string_view spelling = SpanOver(*entry->expr()).In(sql_);
    if (value.kind == Expr::Kind::kString || value.kind == Expr::Kind::kNumber) {
      condition.value = value.text;
    } else if (value.kind == Expr::Kind::kTypedLiteral) {
      condition.value = value.args.front().text;
    } else if (value.kind != Expr::Kind::kNull) {
      // Unquoted values: true, latest, 2019-04-13.
      condition.value = spelling;
      condition.literal = std::ranges::all_of(
          spelling, [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.'; });
    }
  }
  return filter;
}

void TreeBuilder::BuildInsert(P::InsertContext& context) {
  if (context.name() == nullptr) return;
  Insert& insert = inserts_.emplace_back();
  insert.table = BuildName(*context.name());
  insert.overwrite = context.OVERWRITE() != nullptr;
  insert.names_columns = context.names() != nullptr || context.BY() != nullptr;
  insert.end = SpanOver(context).end;
  if (auto* spec = context.partitionSpec(0)) insert.partition = BuildPartitionFilter(*spec);
}

Name TreeBuilder::BuildName(P::NameContext& context) const {
  Name name{.span = SpanOver(context)};
  for (size_t i = 0; i < context.children.size(); i += 2) {
    name.spans.push_back(SpanOver(*static_cast<P::IdentifierContext*>(context.children[i])));
    name.parts.push_back(UnquoteName(name.spans.back().In(sql_)));
  }
  return name;
}

std::vector<std::string> TreeBuilder::BuildNames(P::NamesContext* context) const {
  std::vector<std::string> names;
  if (context == nullptr) return names;
  for (const auto* identifier : context->identifier()) names.push_back(NameOf(*identifier));
  return names;
}

std::string TreeBuilder::NameOf(const antlr4::ParserRuleContext& single_token) const {
  return UnquoteName(TextOf(single_token.start));
}

std::string_view TreeBuilder::TextOf(const antlr4::Token* token) const { return SpanOf(*token).In(sql_); }

std::string TreeBuilder::ValueOf(const antlr4::Token* literal) const {
  if (literal->getType() == P::STRING) return UnquoteString(TextOf(literal));
  return literal->getType() == P::QUOTED_NAME ? UnquoteName(TextOf(literal)) : std::string(TextOf(literal));
}

Span TreeBuilder::SpanOver(const antlr4::ParserRuleContext& context) {
  return {SpanOf(*context.start).begin, SpanOf(*context.stop).end};
}

}  // namespace seam::grammar
