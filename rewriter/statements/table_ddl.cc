#include "rewriter/statements/table_ddl.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "rewriter/dialect/sql_text.h"
#include "rewriter/dialect/transforms.h"
#include "rewriter/text/tokens.h"

namespace seam {
namespace {

bool IsNative(const Column& column, const PartitionSpec& spec) {
  const PartitionField* field = spec.FindIdentity(column.name);
  return field != nullptr && !field->IsHidden();
}

std::string PartitionedBy(const PartitionSpec& spec, bool with_types) {
  const auto add = [with_types](std::string* out, const PartitionField& field) {
    absl::StrAppend(out, QuoteName(field.name), with_types ? " " + field.PartitionColumn().type : "");
  };
  return spec.fields.empty() ? "" : absl::StrCat("PARTITIONED BY (", absl::StrJoin(spec.fields, ", ", add), ")");
}

Tokens From(Tokens tokens, uint32_t offset) {
  return {std::ranges::lower_bound(tokens, offset, {}, [](const Token& token) { return token.span.begin; }),
          tokens.end()};
}

// Returns the tokens from the opening parenthesis to the one that closes it.
Tokens Parenthesized(Tokens tokens) {
  return tokens.first(std::min(FindOutside(tokens.subspan(1), {")"}) + 2, tokens.size()));
}

// Returns those that say how files are written, and what an overwrite means.
std::string OptionsSql(const TableInfo& model) {
  std::vector<std::string> options;
  for (const auto& [key, value] : model.options) {
    if (key == "compression" || key == "partitionoverwritemode")
      options.push_back(absl::StrCat(QuoteString(key), " = ", QuoteString(value)));
  }
  return options.empty() ? "" : absl::StrCat(" OPTIONS (", absl::StrJoin(options, ", "), ")");
}

// Returns what follows the name in CREATE TABLE. `place` has the last clauses before a query.
std::string DefinitionSql(const Layout& root, const TableInfo& model, const std::vector<Column>& columns,
                          const PartitionSpec& spec, std::string_view place, const Dialect& dialect) {
  const bool by_query = dialect.abbreviates_types && std::ranges::any_of(columns, [](const Column& column) {
                          return absl::StrContains(column.type, '<');
                        });
  std::vector<std::string> items;
  for (const Column& column : columns) {
    if (IsNative(column, spec)) continue;
    const std::string in_root = root.spec->StoredAs(column);
    const auto given = model.defaults.find(absl::AsciiStrToLower(in_root));
    items.push_back(by_query ? absl::StrCat(QuoteName(in_root), " AS ", QuoteName(spec.StoredAs(column)))
                             : absl::StrCat(QuoteName(spec.StoredAs(column)), " ", column.type,
                                            given == model.defaults.end() ? "" : " DEFAULT " + given->second));
  }
  std::string sql = by_query ? "" : absl::StrCat(" (", absl::StrJoin(items, ", "), ")");
  const std::string_view format = model.format == FileFormat::kOrc ? "ORC" : "PARQUET";
  if (!model.provider.empty()) absl::StrAppend(&sql, " USING ", format, OptionsSql(model));
  absl::StrAppend(&sql, " ", PartitionedBy(spec, !by_query));
  if (model.provider.empty()) absl::StrAppend(&sql, " STORED AS ", format);
  sql += place;
  if (!by_query) return sql;
  for (const PartitionField& field : spec.fields)
    items.push_back(absl::StrCat(Cast("NULL", "", field.PartitionColumn().type), " AS ", QuoteName(field.name)));
  return absl::StrCat(sql, " AS SELECT ", absl::StrJoin(items, ", "), " FROM ", QuoteName(root.StoredName()),
                      " WHERE false");
}

}  // namespace

FileFormat PlainFormatOf(std::string_view format) {
  if (format == "parquet" || format == "parquetfile" || format.ends_with(".mapredparquetinputformat"))
    return FileFormat::kParquet;
  return format == "orc" || format == "orcfile" || format.ends_with(".orcinputformat") ? FileFormat::kOrc
                                                                                       : FileFormat::kOther;
}

std::vector<Tokens> ColumnDefinitions(Tokens list) {
  std::vector<Tokens> items;
  const Tokens inside = list.subspan(1, FindOutside(list.subspan(1), {")"}));
  ptrdiff_t parentheses = 0;
  ptrdiff_t angles = 0;
  size_t start = 0;
  for (size_t i = 0; i <= inside.size(); ++i) {
    if (i == inside.size() || (inside[i].Is(",") && parentheses == 0 && angles == 0)) {
      if (i > start) items.push_back(inside.subspan(start, i - start));
      start = i + 1;
    } else if (const std::string& text = inside[i].text; inside[i].kind == Token::Kind::kSymbol) {
      parentheses += std::ranges::count(text, '(') - std::ranges::count(text, ')');
      const bool is_of_type = angles > 0 || (i > 0 && IsAny(inside[i - 1], {"array", "map", "struct", "uniontype"}));
      if (is_of_type) angles += std::ranges::count(text, '<') - std::ranges::count(text, '>');
    }
  }
  return items;
}

std::string StoredCreateSql(const Statement& statement, const std::string& sql, const PartitionSpec& spec,
                            const std::vector<Column>& columns, std::string_view source, std::string_view format,
                            const Dialect& dialect) {
  const TableClauses& clauses = statement.clauses;
  const std::string stored_as = format.empty() ? "" : absl::StrCat(" STORED AS ", format);
  std::vector<Edit> edits = {{clauses.partitioned_by, PartitionedBy(spec, clauses.query.empty()) + stored_as}};
  if (!clauses.query.empty()) {
    edits.push_back(
        {clauses.query, absl::StrCat("SELECT ", StoredValuesSql(columns, spec, dialect), " FROM ", source)});
  } else if (!clauses.columns.empty()) {
    const std::vector<Token> tokens = TokensOf(sql, dialect.lexical);
    for (const Tokens item : ColumnDefinitions(From(tokens, clauses.columns.begin))) {
      if (const PartitionField* field = spec.FindIdentity(item.front().text))
        edits.push_back({item.front().span, QuoteName(field->StoredAs())});
    }
  }
  return ApplyEdits(sql, std::move(edits));
}

std::string VisibleCreateSql(const std::string& sql, const Layout& root, const PartitionSpec& current,
                             const Dialect& dialect) {
  const std::vector<Token> all = TokensOf(sql, dialect.lexical);
  const Tokens tokens = all;
  const bool is_plain = current == root.spec && std::ranges::none_of(current.fields, &PartitionField::IsHidden);
  if (is_plain || FindOutside(tokens, {"("}) == tokens.size()) return sql;
  const Tokens list = Parenthesized(tokens.subspan(FindOutside(tokens, {"("})));
  std::vector<Tokens> definitions = ColumnDefinitions(list);

  const Tokens rest = From(tokens, list.back().span.end);
  Tokens clause = rest.subspan(FindOutside(rest, {"partitioned"}));
  // Where there is none, it goes after the clauses that Hive wants before it.
  const Tokens after = rest.subspan(FindOutside(rest, {"row", "stored", "location", "tblproperties"}));
  const uint32_t place = after.empty() ? static_cast<uint32_t>(sql.size()) : after.front().span.begin;
  // Without one transform, the statement would make a plain table.
  const auto add = [&current](std::string* out, const PartitionField& field) {
    const bool is_bare = std::ranges::all_of(
        current.fields, [&](const PartitionField& each) { return current.FindIdentity(each.name) != nullptr; });
    *out += is_bare ? absl::StrCat("identity(", field.ToString(), ")") : field.ToString();
  };
  Edit partitioning{
      {place, place},
      current.fields.empty() ? "" : absl::StrCat("PARTITIONED BY (", absl::StrJoin(current.fields, ", ", add), ")")};
  if (clause.size() > 2) {
    clause = clause.first(2 + Parenthesized(clause.subspan(2)).size());
    partitioning.span = SpanOf(clause);
    std::ranges::copy_if(ColumnDefinitions(clause.subspan(2)), std::back_inserter(definitions),
                         [](Tokens item) { return item.size() > 1; });
  } else if (!current.fields.empty()) {
    partitioning.text += "\n";
  }

  std::vector<std::string> shown;
  for (const Column& column : root.VisibleColumns()) {
    const std::string stored = absl::AsciiStrToLower(root.spec->StoredAs(column));
    const auto item = std::ranges::find(definitions, stored, [](Tokens each) { return each.front().text; });
    if (item == definitions.end()) continue;
    const std::string name = column.Is(stored) ? std::string(item->front().span.In(sql)) : QuoteName(column.name);
    shown.push_back(absl::StrCat(name, " ", SpanOf(item->subspan(1)).In(sql)));
  }
  return ApplyEdits(sql, {{SpanOf(list), absl::StrCat("(\n  ", absl::StrJoin(shown, ",\n  "), ")")}, partitioning});
}

std::string CreateMemberSql(const TableName& name, const Layout& root, const TableInfo& model,
                            const PartitionSpec& spec, std::string_view location, const Dialect& dialect) {
  const bool is_external = dialect.owns_files_by_property || (!location.empty() && model.provider.empty());
  std::string place = location.empty() ? "" : " LOCATION " + QuoteString(location);
  if (location.empty() && is_external) place = " TBLPROPERTIES ('external.table.purge' = 'true')";
  // Hive allows an external table no defaults, and seam's INSERT gives every column.
  TableInfo without_defaults = model;
  without_defaults.defaults.clear();
  return absl::StrCat("CREATE ", is_external ? "EXTERNAL " : "", "TABLE ", QuoteName(name),
                      DefinitionSql(root, without_defaults, root.VisibleColumns(), spec, place, dialect));
}

std::string CreateStageSql(const TableName& name, const Layout& root, const TableInfo& model,
                           const std::vector<Column>& columns, const Dialect& dialect) {
  return absl::StrCat("CREATE TABLE ", QuoteName(name),
                      DefinitionSql(root, model, columns, PartitionSpec(), "", dialect));
}

std::string StoredValuesSql(const std::vector<Column>& columns, const PartitionSpec& spec, const Dialect& dialect) {
  std::vector<std::string> items;
  for (const Column& column : columns) {
    if (!IsNative(column, spec))
      items.push_back(absl::StrCat(QuoteName(column.name), " AS ", QuoteName(spec.StoredAs(column))));
  }
  for (const PartitionField& field : spec.fields) {
    items.push_back(absl::StrCat(FieldSql(field, QuoteName(field.source.name), spec.timezone, dialect), " AS ",
                                 QuoteName(field.name)));
  }
  return absl::StrJoin(items, ", ");
}

}  // namespace seam
