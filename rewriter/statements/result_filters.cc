#include "rewriter/statements/result_filters.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "rewriter/text/tokens.h"

namespace seam {
namespace {

using Row = std::vector<std::optional<std::string>>;
constexpr size_t kNowhere = std::string::npos;

// These are the columns of GetTables and GetColumns, as JDBC orders them.
constexpr size_t kSchema = 1;
constexpr size_t kTable = 2;
constexpr size_t kColumn = 3;
constexpr size_t kOrdinal = 16;

std::string NameIn(const Row& row, size_t cell) {
  return cell < row.size() ? absl::AsciiStrToLower(absl::StripAsciiWhitespace(row[cell].value_or(""))) : "";
}

bool IsOriginal(std::string_view name, const Layout& layout) {
  return (layout.has_original_column || layout.policy.in_place) &&
         absl::EqualsIgnoreCase(name, layout.policy.original_column);
}

// Returns whether the stored column of that name is left out.
bool IsHidden(std::string_view name, const Layout& layout) {
  const PartitionField* field = layout.spec ? layout.spec->FindByName(name) : nullptr;
  return IsOriginal(name, layout) || (field != nullptr && field->IsHidden());
}

std::vector<std::string> HiddenColumns(const Layout& layout) {
  std::vector<std::string> names = {layout.policy.original_column};
  for (const Column& column : layout.partition_columns) names.push_back(column.name);
  std::erase_if(names, [&layout](const std::string& name) { return !IsHidden(name, layout); });
  return names;
}

// Maps the stored columns that show under another name to that name.
std::map<std::string, std::string> Renames(const Layout& layout) {
  std::map<std::string, std::string> renames;
  if (!layout.spec) return renames;
  for (const PartitionField& field : layout.spec->fields) {
    if (field.transform == Transform::kIdentity) renames[field.StoredAs()] = field.source.name;
  }
  return renames;
}

// Returns whether all of the table's partition columns are left out.
bool HidesPartitioning(const Layout& layout) {
  return layout.spec && std::ranges::all_of(layout.spec->fields, &PartitionField::IsHidden);
}

// Removes [begin, end) from a list, with the comma after it or else the one before.
void EraseItem(std::string& text, size_t begin, size_t end) {
  const size_t before = text.find_last_not_of(" \n", begin - 1);
  if (end < text.size() && text[end] == ',') {
    end = text.find_first_not_of(" \n", end + 1);
  } else if (before != kNowhere && text[before] == ',') {
    begin = before;
  }
  text.erase(begin, end - begin);
}

// Removes each item that starts with `start`, up to the first of the characters `ends` after it, and that too if
// `closing`.
void EraseItems(std::string& text, std::string_view start, std::string_view ends, bool closing) {
  for (size_t begin = text.find(start); begin != kNowhere; begin = text.find(start, std::min(begin, text.size()))) {
    const size_t end = text.find_first_of(ends, begin + start.size());
    EraseItem(text, begin, end == kNowhere ? text.size() : end + (closing ? 1 : 0));
  }
}

void EraseLine(std::string& text, std::string_view start) {
  if (const size_t line = text.find(start); line != kNowhere) text.erase(line, text.find('\n', line + 1) - line);
}

void ScrubJson(std::string& text, const Layout& layout) {
  auto description = nlohmann::ordered_json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!description.is_object() || !description["columns"].is_array()) return;
  auto& columns = description["columns"].get_ref<nlohmann::ordered_json::array_t&>();
  std::erase_if(columns,
                [&](const auto& column) { return column.is_object() && IsHidden(column.value("name", ""), layout); });
  if (HidesPartitioning(layout)) description.erase("partition_columns");
  if (description.contains("table_properties")) {
    const nlohmann::ordered_json properties = description["table_properties"];
    for (const auto& property : properties.items()) {
      if (property.key().starts_with("seam.")) description["table_properties"].erase(property.key());
    }
    if (description["table_properties"].empty()) description.erase("table_properties");
  }
  text = description.dump();
}

// Cleans the cells in which engines print a whole table.
void ScrubText(std::string& text, const Layout& layout) {
  EraseItems(text, "seam.policy=" + absl::StrJoin(layout.policy.settings, ", ", absl::PairFormatter("=")), ",]}",
             false);
  for (const std::string_view start : {"seam.layout.", "seam.revision=", "seam.policy=*"})
    EraseItems(text, start, ",]}", false);
  for (const std::string& hidden : HiddenColumns(layout)) {
    EraseItems(text, absl::StrCat("FieldSchema(name:", hidden, ","), ")", true);
    for (const std::string_view after : {",", "}"}) {
      const size_t name = text.starts_with("columns:") || text.starts_with("partitionColumns:")
                              ? text.find(absl::StrCat(" ", hidden, after))
                              : kNowhere;
      if (name != kNowhere) EraseItem(text, text.rfind(' ', name - 1) + 1, name + 1 + hidden.size());
    }
    EraseLine(text, absl::StrCat("\n |-- ", hidden, ": "));
  }
  if (HidesPartitioning(layout)) EraseLine(text, "\nPartition Columns: ");
  EraseLine(text, "\nTable Properties: []");
}

void Scrub(std::string& text, const Layout& layout) {
  text.starts_with("{\"") ? ScrubJson(text, layout) : ScrubText(text, layout);
  absl::StrReplaceAll(Renames(layout), &text);
  if (!layout.live_table) return;
  for (const std::string_view label : {"tableName:", "\nTable: ", R"("table_name":")"})
    absl::StrReplaceAll({{absl::StrCat(label, layout.live_table->table), absl::StrCat(label, layout.name.table)}},
                        &text);
}

// Gives a row of GetTables or GetColumns the table's name to show, and returns that.
std::optional<TableName> ShowListed(const TableListing& listing, Row& row) {
  const TableName listed{NameIn(row, kSchema), NameIn(row, kTable)};
  std::optional<TableName> shown = listing.ShownAs(listed);
  if (shown && shown != listed) row[kTable] = shown->table;
  return shown;
}

}  // namespace

RowFilter FilterDescription(const Layout& layout) {
  return [&layout, in_columns = true, in_partitions = false](Row& row) mutable {
    const std::string first = NameIn(row, 0);
    if (first.starts_with('#') && first != "# col_name") {
      in_partitions = first == "# partition information";
      in_columns = in_partitions;
    }
    const bool is_heading = in_partitions && first.starts_with('#') && HidesPartitioning(layout);
    const bool is_property = first.empty() && NameIn(row, 1).starts_with("seam.");
    if ((in_columns && IsHidden(first, layout)) || is_heading || is_property) return false;
    for (std::optional<std::string>& cell : row) {
      if (cell) Scrub(*cell, layout);
    }
    if (!in_columns && first == "table" && layout.live_table && row.size() > 1) row[1] = layout.name.table;
    return NameIn(row, 0) != "table properties" || NameIn(row, 1) != "[]";
  };
}

RowFilter FilterNames(const Snapshot& snapshot, std::string database, bool lists_views) {
  return [&snapshot, database = std::move(database), lists_views](Row& row) {
    // Spark gives each table with its database, and Hive its name alone.
    const TableName table =
        row.size() > 2 ? TableName{NameIn(row, 0), NameIn(row, 1)} : TableName{database, NameIn(row, 0)};
    return !snapshot.IsSeamsOwn(table) && !(lists_views && snapshot.StoredName(table) != table);
  };
}

RowFilter FilterExtendedList(const Snapshot& snapshot, std::string database, TableListing listing) {
  return [&snapshot, listing = std::move(listing), table = TableName{std::move(database)}](Row& row) mutable {
    // Spark gives each table a row, with its database. Hive gives it a section of lines.
    std::string_view line = row.front() ? *row.front() : std::string_view();
    if (row.size() > 2) table = {NameIn(row, 0), NameIn(row, 1)};
    if (absl::ConsumePrefix(&line, "tableName:")) table.table = absl::AsciiStrToLower(line);
    const std::optional<TableName> shown = listing.ShownAs(table);
    const Layout* layout = shown ? snapshot.Find(*shown) : nullptr;
    if (layout != nullptr && row.back()) Scrub(*row.back(), *layout);
    if (layout != nullptr && layout->live_table && row.size() > 2) row[1] = shown->table;
    return shown.has_value();
  };
}

RowFilter FilterGetTables(TableListing listing) {
  return [listing = std::move(listing)](Row& row) { return ShowListed(listing, row).has_value(); };
}

RowFilter FilterGetColumns(const Snapshot& snapshot, TableListing listing) {
  return [&snapshot, listing = std::move(listing), past_original_of = TableName()](Row& row) mutable {
    const std::optional<TableName> shown = ShowListed(listing, row);
    const Layout* layout = shown ? snapshot.Find(*shown) : nullptr;
    if (layout == nullptr) return shown.has_value();
    const TableName& table = layout->name;
    if (IsOriginal(NameIn(row, kColumn), *layout)) {
      past_original_of = table;
      return false;
    }
    if (IsHidden(NameIn(row, kColumn), *layout)) return false;
    if (row[kColumn]) absl::StrReplaceAll(Renames(*layout), &*row[kColumn]);
    const bool is_partition_column = FindColumn(layout->partition_columns, NameIn(row, kColumn)).has_value();
    const bool moves_up = past_original_of == table || (layout->has_original_column && is_partition_column);
    int ordinal = 0;
    if (moves_up && absl::SimpleAtoi(NameIn(row, kOrdinal), &ordinal)) row[kOrdinal] = absl::StrCat(ordinal - 1);
    return true;
  };
}

std::string FilterCreateStatement(const std::string& sql, const Layout& layout, const Dialect& dialect) {
  const std::vector<Token> all = TokensOf(sql, dialect.lexical);
  const Tokens tokens = all;
  std::string filtered = sql;
  // It cuts from the end, so that the spans before each cut stay right.
  for (size_t i = tokens.size(); i-- > 1;) {
    const bool is_property = tokens[i].kind == Token::Kind::kString && tokens[i].text.starts_with("seam.");
    const bool is_column = tokens[i].IsName() && IsOriginal(tokens[i].text, layout);
    if (!IsAny(tokens[i - 1], {"(", ","}) || (!is_property && !is_column)) continue;
    const Span item = SpanOf(tokens.subspan(i, FindOutside(tokens.subspan(i), {",", ")"})));
    EraseItem(filtered, item.begin, item.end);
  }
  // The table's name comes before all else that was cut.
  if (Tokens rest = tokens.subspan(std::min(FindOutside(tokens, {"table"}) + 1, tokens.size())); layout.live_table) {
    const Span name = ConsumeName(rest).span;
    const size_t at = name.In(sql).rfind(layout.live_table->table);
    if (at != kNowhere) filtered.replace(name.begin + at, layout.live_table->table.size(), layout.name.table);
  }
  const size_t properties = filtered.rfind("TBLPROPERTIES (");
  const size_t first =
      properties == kNowhere ? kNowhere : filtered.find_first_not_of(" \n", filtered.find('(', properties) + 1);
  if (first != kNowhere && filtered[first] == ')') filtered.erase(properties, first + 2 - properties);
  return filtered;
}

}  // namespace seam
