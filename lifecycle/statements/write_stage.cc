#include "lifecycle/statements/write_stage.h"

#include <algorithm>

#include "absl/functional/function_ref.h"
#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "rewriter/dialect/sql_text.h"
#include "rewriter/statements/writes.h"

namespace seam {
namespace {

// Returns one that the type can hold, and that no INSERT is likely to write.
std::string OddValue(const Column& column, const TableName& stage) {
  if (column.type == "string") return stage.table;
  if (column.type == "boolean") return "false";
  if (column.type == "date") return "1601-02-03";
  if (column.type.starts_with("timestamp")) return "1601-02-03 04:05:06";
  return absl::StrContains(column.type, "char") || column.type.starts_with("decimal") ? "0" : "-97";
}

}  // namespace

absl::StatusOr<std::unique_ptr<WriteStage>> WriteStage::Create(const JobContext& context, const Insert& insert,
                                                               const TableName& like, ClientSession& caller) {
  std::unique_ptr<WriteStage> stage(new WriteStage(context, insert, caller));
  ABSL_ASSIGN_OR_RETURN(stage->scratch_, ScratchTable::Reserve(context, like));
  ABSL_RETURN_IF_ERROR(context.warehouse.CreateLike(stage->name(), like, std::nullopt)).SetPrepend()
      << "this INSERT needs a scratch table in the same database; without the right to make one, name the hour. ";
  ABSL_ASSIGN_OR_RETURN(stage->table_, context.warehouse.Describe(stage->name()));
  if (!stage->table_.owns_files) {  // Hive copies EXTERNAL.
    ABSL_RETURN_IF_ERROR(context.warehouse.SetProperties(stage->name(), {{"external.table.purge", "true"}}, {}));
  }
  if (insert.overwrite && caller.dialect().overwrite_may_clear_table) ABSL_RETURN_IF_ERROR(stage->PlantDecoy());
  return stage;
}

// Whether an overwrite spares other partitions depends on the table's kind, its options and the session's settings. An
// empty partition that is there beforehand shows what the engine makes of them.
absl::Status WriteStage::PlantDecoy() {
  Partition decoy;
  for (const Column& column : table_.partition_columns) {
    const PartitionCondition* given = StaticValue(insert_.partition, column);
    decoy.push_back(given == nullptr ? OddValue(column, name())
                                     : given->value.value_or(std::string(kDefaultPartition)));
  }
  const Location folder = DefaultLocation(table_, decoy);
  ABSL_RETURN_IF_ERROR(context_.warehouse.AddPartitions(table_, {{decoy, folder}}));
  ABSL_ASSIGN_OR_RETURN(const std::vector<Partition> listed, context_.warehouse.ListPartitions(table_));
  if (listed.size() != 1)
    return absl::InternalError(absl::StrCat(name(), " does not list the partition that it was given"));
  decoy_ = listed.front();
  return absl::OkStatus();
}

absl::StatusOr<WriteStage::Contents> WriteStage::Look() const {
  ABSL_ASSIGN_OR_RETURN(const std::vector<Partition> listed, context_.warehouse.ListPartitions(table_));
  Contents contents{.clears_others = decoy_.has_value()};
  for (const Partition& partition : listed) {
    if (partition == decoy_) contents.clears_others = false;
    if (partition != decoy_) contents.partitions.insert(Canonical(table_.partition_columns, partition));
  }
  return contents;
}

std::string WriteStage::InsertSql(const TableName& target, bool dry) const {
  std::vector<Column> columns = table_.data_columns;
  for (const Column& column : table_.partition_columns) {
    if (StaticValue(insert_.partition, column) == nullptr) columns.push_back(column);
  }
  const bool overwrites = insert_.overwrite && !dry;
  return absl::Substitute("INSERT $0 TABLE $1 $2$3 SELECT $4 FROM $5$6", overwrites ? "OVERWRITE" : "INTO",
                          caller_.NameOf(caller_.StoredName(target)), insert_.partition_clause,
                          overwrites && insert_.if_not_exists ? " IF NOT EXISTS" : "", NameList(columns),
                          caller_.NameOf(name()), dry ? " WHERE false" : "");
}

}  // namespace seam
