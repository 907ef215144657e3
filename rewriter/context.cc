#include "rewriter/context.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace seam {
namespace {

std::optional<Meaning> LookAmongTemporaries(const Name& name, const Context& context) {
  const std::vector<std::string>& parts = name.parts;
  const bool global = parts.size() == 2 && parts.front() == "global_temp";
  const bool local = parts.size() == 1 && context.temporaries.contains(parts.front());
  if (context.dialect.show_temporary_view.empty() || (!global && !local)) return std::nullopt;
  const TableName view{global ? parts.front() : "", parts.back()};
  const Answer* answer = context.Ask({Question::Kind::kTemporaryView, view});
  if (answer != nullptr && answer->kind == Answer::Kind::kNothing) return std::nullopt;
  return Meaning{view, true, nullptr, answer != nullptr && answer->kind == Answer::Kind::kView ? answer : nullptr};
}

}  // namespace

std::optional<TableName> Context::Resolve(const Name& name) const {
  std::vector<std::string> parts = name.parts;
  // Older Hive takes `db.t` for `db`.`t`, and no metastore table has a dot in its name.
  if (parts.size() == 1) parts = absl::StrSplit(name.parts.front(), '.');
  if (parts.size() == 3 && parts.front() == dialect.default_catalog) return TableName{parts[1], parts[2]};
  if (parts.size() > 2 || !in_default_catalog) return std::nullopt;
  return TableName{parts.size() == 2 ? parts.front() : database, parts.back()};
}

const Answer* Context::Ask(const Question& question) const {
  if (facts == nullptr) return nullptr;
  const auto found = facts->answers.find(question);
  if (found != facts->answers.end()) return &found->second;
  facts->open.insert(question);
  return nullptr;
}

Meaning Context::Look(const Name& name) const {
  if (std::optional<Meaning> temporary = LookAmongTemporaries(name, *this)) return *std::move(temporary);
  const std::optional<TableName> table = Resolve(name);
  if (!table || IsPath(name) || snapshot.IsSeamsOwn(*table)) return {table.value_or(TableName())};
  const Answer* answer = Ask({Question::Kind::kRelation, *table});
  if (answer == nullptr || answer->kind == Answer::Kind::kPlain) return {*table, false, snapshot.Find(*table)};
  return {.name = *table, .view = answer->kind == Answer::Kind::kView ? answer : nullptr};
}

const Layout* Context::FindEnrolled(const Name& name) const {
  return FindListed(name) == nullptr ? nullptr : Look(name).layout;
}

const Layout* Context::FindListed(const Name& name) const {
  const std::optional<TableName> table = Resolve(name);
  const Layout* layout = table ? snapshot.Find(*table) : nullptr;
  if (layout == nullptr || LookAmongTemporaries(name, *this)) return nullptr;
  // Hive's temporary tables lie in a database, and only their description tells them from the table.
  const bool may_be_shadowed = dialect.show_temporary_view.empty() && temporaries.contains(layout->name.table);
  return may_be_shadowed ? Look(name).layout : layout;
}

void Context::AskForMark(const Name& name) const {
  const std::optional<TableName> table = name.parts.empty() || IsPath(name) ? std::nullopt : Resolve(name);
  if (!table || snapshot.Find(*table) != nullptr || snapshot.IsSeamsOwn(*table)) return;
  if (!LookAmongTemporaries(name, *this)) Ask({Question::Kind::kMark, *table});
}

std::optional<std::string> Context::ResolveDatabase(Name name) const {
  name.parts.emplace_back("t");
  const std::optional<TableName> inside = Resolve(name);
  return inside ? std::optional(inside->database) : std::nullopt;
}

std::string Context::CatalogPrefix() const {
  return in_default_catalog ? "" : absl::StrCat(dialect.default_catalog, ".");
}

bool IsPath(const Name& name) { return name.parts.size() == 2 && absl::StrContains(name.parts.back(), '/'); }

absl::Status Refusal(const TableName& table, std::string_view problem, std::string_view way_round) {
  return absl::UnimplementedError(
      absl::StrCat(table.database.empty() ? table.table : table.ToString(), ": ", problem, ". ", way_round, "."));
}

absl::Status Refusal(const Layout& layout, std::string_view problem, std::string_view way_round) {
  return Refusal(layout.name, problem, way_round);
}

}  // namespace seam
