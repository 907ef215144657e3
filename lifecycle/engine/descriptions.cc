#include "lifecycle/engine/descriptions.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace seam {
namespace {

bool Mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [text](std::string_view word) { return absl::StrContainsIgnoreCase(text, word); });
}

// Spark prints "InMemoryFileIndex(2 paths)[file:/a, file:/b], PartitionFilters: ...". It lists the paths in the
// metastore's order, which is by name, and does not say whose each is. So one counts only if it is the partition's
// default location and stands at the partition's own place.
Locations LocationsInFileIndex(std::string_view plan, const TableInfo& table,
                               const std::vector<Partition>& partitions) {
  const std::string opening = absl::StrCat("FileIndex(", partitions.size(), " paths)[");
  const size_t begin = plan.find(opening);
  const size_t end = plan.rfind("], PartitionFilters: ");
  if (begin == std::string_view::npos || end == std::string_view::npos || end < begin) return {};
  std::string_view list = plan.substr(begin + opening.size(), end - begin - opening.size());

  std::map<std::string, const Partition*> by_name;
  for (const Partition& partition : partitions) by_name[PartitionName(table.partition_columns, partition)] = &partition;
  Locations found;
  for (const auto& [name, partition] : by_name) {
    // A name may hold ", " but never ":/", so the next path starts at the last ", " before that.
    const size_t next_scheme = list.find(":/", list.find(":/") + 2);
    const size_t length = next_scheme == std::string_view::npos ? list.size() : list.rfind(", ", next_scheme);
    if (length == std::string_view::npos) return {};
    const Location location(list.substr(0, length));
    if (location == Location(table.location) / name) found[*partition] = location;
    list.remove_prefix(std::min(length + 2, list.size()));
  }
  return found;
}

// Hive prints "partition values:", then "key value" for each column, and further down "location ...".
Locations LocationsInPartitionBlocks(const ResultSet& plan, const TableInfo& table) {
  Locations found;
  std::optional<Partition> partition;
  size_t values_left = 0;
  for (const ResultSet::Row& row : plan.rows) {
    const std::string whole = row.front().value_or("");
    std::string_view line = absl::StripLeadingAsciiWhitespace(whole);
    if (line == "partition values:") {
      values_left = partition.emplace(table.partition_columns.size()).size();
    } else if (partition && values_left > 0) {
      const std::pair<std::string_view, std::string_view> entry = absl::StrSplit(line, absl::MaxSplits(' ', 1));
      const std::optional<size_t> column = FindColumn(table.partition_columns, entry.first);
      if (!column) return {};
      (*partition)[*column] = entry.second;
      --values_left;
    } else if (partition && absl::ConsumePrefix(&line, "location ")) {
      found[*std::exchange(partition, std::nullopt)] = Location(line);
    }
  }
  return found;
}

// Spark prints the column, its type and the value. Hive prints "Column Name:c" and "Default Value:v".
void ReadDefault(const ResultSet::Row& row, Settings& defaults) {
  const std::string first = absl::AsciiStrToLower(Cell(row, 0));
  const std::string second = Cell(row, 1);
  if (std::string_view value = second; absl::ConsumePrefix(&value, "Default Value:")) {
    defaults[first.substr(first.find(':') + 1)] = value;
  } else if (!first.empty() && !Cell(row, 2).empty()) {
    defaults[first] = Cell(row, 2);
  }
}

// Parses a list such as [a=1, sep=,]. Nothing is escaped, so an entry starts where ", " is followed by a word and an
// equals sign.
Settings OptionsIn(std::string_view list) {
  Settings options;
  std::string* value = nullptr;
  for (const std::string_view part : absl::StrSplit(absl::StripSuffix(absl::StripPrefix(list, "["), "]"), ", ")) {
    const std::string_view key = part.substr(0, part.find('='));
    const auto is_of_key = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("._-", c); };
    if (!key.empty() && key != part && std::ranges::all_of(key, is_of_key)) {
      value = &(options[absl::AsciiStrToLower(key)] = part.substr(key.size() + 1));
    } else if (value != nullptr) {
      absl::StrAppend(value, ", ", part);
    }
  }
  return options;
}

// Hive gives each property a row, and Spark lists them all in one.
int64_t StoredRevisionIn(const Description& description) {
  constexpr std::string_view kKey = "seam.revision=";
  std::string digits = description.Detail({"seam.revision"});
  const std::string listed = description.Detail({"table properties"});
  if (const size_t at = listed.find(kKey); at != std::string::npos) digits = listed.substr(at + kKey.size());
  int64_t revision = 0;
  return absl::SimpleAtoi(digits.substr(0, digits.find_first_of(",]")), &revision) ? revision : 0;
}

}  // namespace

std::string Cell(const ResultSet::Row& row, size_t column) {
  return column < row.size() ? std::string(absl::StripAsciiWhitespace(row[column].value_or(""))) : "";
}

Description::Description(const ResultSet& result) {
  std::vector<Column>* columns = &data_columns;
  std::string last_key;
  bool in_defaults = false;
  for (const ResultSet::Row& row : result.rows) {
    const std::string first = Cell(row, 0);
    if (first.starts_with('#') && (Cell(row, 1).empty() || first == "# col_name")) {
      if (first != "# col_name") columns = first == "# Partition Information" ? &partition_columns : nullptr;
      in_defaults = first == "# Column Default Values" || first == "# Default Constraints";
    } else if (in_defaults) {
      ReadDefault(row, defaults);
    } else if (columns != nullptr) {
      if (!first.empty() && !Cell(row, 1).empty()) columns->push_back({first, absl::AsciiStrToLower(Cell(row, 1))});
    } else if (!first.empty()) {
      last_key = absl::AsciiStrToLower(absl::StripSuffix(first, ":"));
      // Hive pads short values, but in a longer location a trailing space belongs to the name.
      constexpr size_t kPaddedWidth = 20;
      const std::string raw = row.size() > 1 ? row[1].value_or("") : "";
      details.try_emplace(last_key, last_key == "location" && raw.size() > kPaddedWidth ? raw : Cell(row, 1));
    } else if (last_key == "table parameters") {
      details.try_emplace(absl::AsciiStrToLower(Cell(row, 1)), Cell(row, 2));
    } else if (last_key == "storage desc params") {
      // Hive escapes these as Java does, and pads them, so that a space looks like nothing.
      std::string value;
      const std::string key = absl::AsciiStrToLower(Cell(row, 1));
      if (!absl::CUnescape(Cell(row, 2), &value)) value = Cell(row, 2);
      serde_properties[key] = value.empty() && (key.ends_with(".delim") || key.ends_with("char")) ? " " : value;
    } else if (Mentions(last_key, {"query", "text"})) {  // Hive gives each line of a view's text a row.
      absl::StrAppend(&details[last_key], "\n", Cell(row, 1), " ", Cell(row, 2));
    }
  }
  // Spark lists the partition columns among the others too.
  std::erase_if(data_columns, [this](const Column& column) { return FindColumn(partition_columns, column.name); });
}

std::string Description::Detail(std::initializer_list<std::string_view> keys) const {
  std::string text;
  for (const std::string_view key : keys) {
    if (const auto found = details.find(std::string(key)); found != details.end()) text += found->second;
  }
  return text;
}

TableInfo Description::AsTable(const TableName& name) const {
  TableInfo table{name, data_columns, partition_columns, Detail({"location"}), Detail({"created time", "createtime"})};
  const std::string type = Detail({"type", "table type"});
  const std::string provider = Detail({"provider"});
  const std::string format = provider.empty() || provider == "hive" ? Detail({"inputformat"}) : provider;
  if (Mentions(format, {"parquet"})) table.format = FileFormat::kParquet;
  if (Mentions(format, {"orc"})) table.format = FileFormat::kOrc;
  if (Mentions(format, {"text", "csv", "json"})) table.format = FileFormat::kText;
  table.is_view = Mentions(type, {"view"});
  table.is_seams_view = table.is_view && (details.contains(std::string(kViewMark)) ||
                                          Mentions(Detail({"table properties"}), {absl::StrCat(kViewMark, "=")}));
  table.engine_surely_deletes = !Mentions(type, {"external"}) || Mentions(Detail({"external.table.purge"}), {"true"});
  // Spark ignores external.table.purge, but another version may not, and keeping files is always safe.
  table.owns_files =
      table.engine_surely_deletes || Mentions(Detail({"table properties"}), {"external.table.purge=true"});
  table.is_bucketed =
      !Detail({"num buckets"}).empty() && Detail({"num buckets"}) != "-1" && Detail({"num buckets"}) != "0";
  table.is_transactional =
      Mentions(Detail({"transactional"}), {"true"}) || Mentions(Detail({"table properties"}), {"transactional=true"});
  table.has_own_metadata = !Detail({"storage_handler"}).empty() ||
                           Mentions(Detail({"provider", "table_type", "inputformat", "spark.sql.sources.provider"}),
                                    {"iceberg", "delta", "hudi", "hoodie", "paimon", "kudu"});
  table.has_layout_properties =
      details.contains("seam.layout.parts") || Mentions(Detail({"table properties"}), {"seam.layout.parts="});
  table.stored_revision = StoredRevisionIn(*this);
  table.defaults = defaults;
  if (provider != "hive") table.provider = provider;
  table.serde = Detail({"serde library"});
  table.input_format = Detail({"inputformat"});
  table.options = serde_properties;
  table.options.merge(OptionsIn(Detail({"storage properties"})));
  return table;
}

Locations LocationsInPlan(const ResultSet& plan, const TableInfo& table, const std::vector<Partition>& partitions) {
  if (plan.rows.size() == 1) return LocationsInFileIndex(plan.rows.front().front().value_or(""), table, partitions);
  Locations found = LocationsInPartitionBlocks(plan, table);
  const std::set<Partition> known(partitions.begin(), partitions.end());
  std::erase_if(found, [&known](const auto& entry) { return !known.contains(entry.first); });
  return found;
}

absl::StatusOr<std::vector<Partition>> PartitionsIn(const ResultSet& result, const TableInfo& table,
                                                    const Dialect& dialect) {
  std::vector<Partition> partitions;
  if (dialect.lists_partitions_as_table) {
    for (const auto& [partition, location] : LocationsInPartitionTable(result, table)) partitions.push_back(partition);
    return partitions;
  }
  for (const ResultSet::Row& row : result.rows) {
    ABSL_ASSIGN_OR_RETURN(partitions.emplace_back(),
                          ParsePartitionName(table.partition_columns, row.front().value_or("")));
  }
  return partitions;
}

Locations LocationsInPartitionTable(const ResultSet& result, const TableInfo& table) {
  const auto column = std::ranges::find(result.columns, "Location", &ResultSet::Column::name);
  Locations found;
  for (const ResultSet::Row& row : result.rows) {
    const std::string location = Cell(row, column - result.columns.begin());
    if (location.empty()) continue;  // This is the row of totals.
    Partition partition;
    for (size_t i = 0; i < table.partition_columns.size(); ++i) {
      const std::string value = row[i].value_or("NULL");
      partition.emplace_back(value == "NULL" ? kDefaultPartition : value);
    }
    found[partition] = Location(location);
  }
  return found;
}

}  // namespace seam
