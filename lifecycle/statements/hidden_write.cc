#include "lifecycle/statements/hidden_write.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "absl/time/civil_time.h"
#include "catalog/model/column_type.h"
#include "lifecycle/drop/kept_files_check.h"
#include "lifecycle/engine/descriptions.h"
#include "lifecycle/jobs/partition_matcher.h"
#include "lifecycle/statements/drop_command.h"
#include "lifecycle/statements/extraction.h"
#include "lifecycle/statements/open_jobs.h"
#include "lifecycle/statements/overwrite.h"
#include "lifecycle/statements/statement_job.h"
#include "lifecycle/statements/write_command.h"
#include "lifecycle/tables/inventory.h"
#include "rewriter/dialect/transforms.h"
#include "rewriter/statements/table_ddl.h"
#include "rewriter/statements/writes.h"

namespace seam {
namespace {

absl::Status CheckPartitionClause(const Insert& insert, const std::vector<Column>& columns) {
  if (insert.if_not_exists)
    return absl::UnimplementedError("IF NOT EXISTS needs a partition by name, and seam derives them. Leave it out");
  for (const PartitionCondition& entry : insert.partition) {
    if (!FindColumn(columns, entry.column)) {
      return absl::InvalidArgumentError(
          absl::StrCat("it has no column ", entry.column,
                       ". seam derives its partitions from the rows, so leave the PARTITION clause out"));
    }
    if (!entry.literal || (!entry.comparator.empty() && entry.comparator != "=")) {
      return absl::InvalidArgumentError(absl::StrCat("give the column ", entry.column, " a literal value"));
    }
  }
  return absl::OkStatus();
}

// Returns a row's partition under `spec`, as text for each field.
std::vector<std::string> PartitionSql(const PartitionSpec& spec, const Dialect& dialect) {
  std::vector<std::string> values;
  for (const PartitionField& field : spec.fields) {
    const std::string value = FieldSql(field, QuoteName(field.source.name), spec.timezone, dialect);
    values.push_back(
        absl::Substitute("coalesce($0, '$1')", Cast(value, field.PartitionColumn().type, "string"), kDefaultPartition));
  }
  return values;
}

// Returns a range of the time field's source that holds all of these partitions, in any zone. Other members are pruned
// by it.
std::string CoveringRange(const Layout& member, const std::set<Partition>& partitions) {
  const PartitionField* field =
      member.time.empty() ? nullptr : member.spec->FindByName(member.time.columns().front().name);
  std::set<Hour> hours;
  for (const Partition& partition : partitions) hours.insert(member.time.HourOf(partition).value_or(Hour::min()));
  if (field == nullptr || field->TimeFormat().empty() || *hours.begin() == Hour::min()) return "true";
  const absl::CivilDay first =
      field->transform == Transform::kYears ? absl::CivilYear(*hours.begin()) : absl::CivilDay(*hours.begin());
  const absl::CivilDay last(member.time.EndOf(*hours.rbegin()));
  return absl::Substitute("$0 BETWEEN DATE '$1' AND DATE '$2'", QuoteName(field->source.name),
                          absl::FormatCivilTime(first - 2), absl::FormatCivilTime(last + 3));
}

}  // namespace

HiddenWrite::HiddenWrite(const JobContext& context, const Insert& insert, const Layout& root, ClientSession& caller,
                         bool reads_itself)
    : context_(context),
      insert_(insert),
      table_(root.name),
      columns_(root.VisibleColumns()),
      caller_(caller),
      reads_itself_(reads_itself) {}

absl::StatusOr<std::unique_ptr<HiddenWrite>> HiddenWrite::Create(const JobContext& context, const Insert& insert,
                                                                 const Layout& root, ClientSession& caller,
                                                                 bool reads_itself) {
  std::unique_ptr<HiddenWrite> write(new HiddenWrite(context, insert, root, caller, reads_itself));
  ABSL_RETURN_IF_ERROR(CheckPartitionClause(insert, write->columns_));
  std::vector<Column> staged = write->columns_;
  std::erase_if(staged, [&insert](const Column& column) { return StaticValue(insert.partition, column) != nullptr; });
  ABSL_ASSIGN_OR_RETURN(const TableInfo model, context.warehouse.Describe(root.name));
  ABSL_ASSIGN_OR_RETURN(write->scratch_, ScratchTable::Reserve(context, root.name));
  const std::string create = CreateStageSql(write->stage(), root, model, staged, caller.dialect());
  ABSL_RETURN_IF_ERROR(context.warehouse.RunIn(root.name.database, create).status()).SetPrepend()
      << "an INSERT into it needs a scratch table in the same database. ";
  return write;
}

absl::Status HiddenWrite::Deliver() {
  // Spark's writers to one table share a folder, and can lose each other's files. Jobs need not wait for this lock.
  ABSL_ASSIGN_OR_RETURN(const auto turn, context_.Lock({table_.database, table_.table + " (inserts)"}));
  // A change of zone in place holds the table, and does not start while this write is in the journal.
  ABSL_RETURN_IF_ERROR(
      context_.WaitUntil([this] { return context_.services.pin_registry.Enter(WordSet(table_.table)) != nullptr; }));
  const std::shared_ptr<const Snapshot> snapshot = context_.services.catalog.snapshot();
  const Layout* root = snapshot->Find(table_);
  if (root == nullptr || !root->spec || root->VisibleColumns() != columns_)
    return absl::AbortedError("it changed meanwhile. Run the statement again");
  ABSL_ASSIGN_OR_RETURN(const std::vector<const Layout*> members, snapshot->MembersOf(*root));
  const Layout& current = *members[root->current_member];
  if (!insert_.overwrite) {
    ABSL_RETURN_IF_ERROR(CheckNoKeptFiles(current));
    return WriteMember(context_, InsertSql(current, /*overwrite=*/false), current.name, caller_);
  }

  ABSL_ASSIGN_OR_RETURN(const bool engine_clears, EngineWouldClear(current));
  const bool names_values = !StaticPart(insert_.partition).empty();
  const auto is_left_open = [this, &current](const Column& column) {
    return current.spec->FindIdentity(column.name) != nullptr && StaticValue(insert_.partition, column) == nullptr;
  };
  if (!engine_clears && (!names_values || std::ranges::any_of(columns_, is_left_open)))
    return ReplacePartitions(members, current);
  if (names_values || members.size() > 1) return ReplaceRows(members, current);
  ABSL_RETURN_IF_ERROR(CheckClearsOnlyWritten(current, {}));
  return WriteMember(context_, InsertSql(current, /*overwrite=*/true), current.name, caller_);
}

std::string HiddenWrite::SourceSql() const {
  const auto add = [this](std::string* out, const Column& column) {
    const PartitionCondition* given = StaticValue(insert_.partition, column);
    absl::StrAppend(out, given == nullptr ? "" : ValueSql(*given, column) + " AS ", QuoteName(column.name));
  };
  return absl::StrCat("(SELECT ", absl::StrJoin(columns_, ", ", add), " FROM ", caller_.NameOf(stage()), ") staged");
}

std::string HiddenWrite::InsertSql(const Layout& member, bool overwrite) const {
  const std::string clause =
      member.partition_columns.empty() ? "" : absl::StrCat(" PARTITION (", NameList(member.partition_columns), ")");
  return absl::Substitute("INSERT $0 TABLE $1$2 SELECT $3 FROM $4", overwrite ? "OVERWRITE" : "INTO",
                          caller_.NameOf(member.name), clause,
                          StoredValuesSql(member.VisibleColumns(), *member.spec, caller_.dialect()), SourceSql());
}

absl::StatusOr<std::set<Partition>> HiddenWrite::PartitionsWritten(const Layout& member) const {
  const std::string values = absl::StrJoin(PartitionSql(*member.spec, caller_.dialect()), ", ");
  ABSL_ASSIGN_OR_RETURN(const ResultSet result,
                        caller_.RunVerbatim(absl::StrCat("SELECT DISTINCT ", values, " FROM ", SourceSql())));
  std::set<Partition> partitions;
  for (const ResultSet::Row& row : result.rows) {
    Partition partition;
    for (const std::optional<std::string>& value : row) partition.push_back(value.value_or(""));
    partitions.insert(std::move(partition));
  }
  return partitions;
}

absl::Status HiddenWrite::CheckNoKeptFiles(const Layout& member) const {
  if (!context_.services.kept_partitions.Has(member.name)) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const std::set<Partition> written, PartitionsWritten(member));
  return CheckKeptFiles(context_, member.name, Arrival::kInsert,
                        [&written](const Partition& each) { return written.contains(each); });
}

absl::Status HiddenWrite::CheckClearsOnlyWritten(const Layout& member, const PartitionFilter& named) const {
  if (!reads_itself_ || named.size() == member.partition_columns.size()) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const PartitionMatcher matcher, PartitionMatcher::Create(member.partition_columns, named));
  ABSL_ASSIGN_OR_RETURN(const std::set<Partition> written, PartitionsWritten(member));
  ABSL_ASSIGN_OR_RETURN(const std::set<Partition> present, LogicalPartitions(context_, member));
  for (const Partition& partition : present) {
    if (matcher.Matches(partition) && !written.contains(partition))
      return RefuseSelfReading(member.partition_columns, partition);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> HiddenWrite::SessionSettings() const {
  const auto is_given_time = [this](const Column& column) {
    return column.type == "timestamp" && StaticValue(insert_.partition, column) != nullptr;
  };
  if (!caller_.dialect().timestamps_are_instants || std::ranges::none_of(columns_, is_given_time))
    return std::vector<std::string>();
  ABSL_ASSIGN_OR_RETURN(const ResultSet zone, caller_.RunVerbatim("SELECT current_timezone()"));
  return std::vector{"SET TIME ZONE " + QuoteString(Cell(zone.rows.at(0), 0))};
}

absl::StatusOr<bool> HiddenWrite::EngineWouldClear(const Layout& member) const {
  ABSL_ASSIGN_OR_RETURN(TableInfo table, context_.warehouse.Describe(member.name));
  if (table.partition_columns.empty() || table.provider.empty()) return table.partition_columns.empty();
  std::string mode = table.options["partitionoverwritemode"];
  if (mode.empty()) {
    ABSL_ASSIGN_OR_RETURN(const ResultSet setting,
                          caller_.RunVerbatim(absl::StrCat("SET ", caller_.dialect().overwrite_mode_setting)));
    if (!setting.rows.empty()) mode = Cell(setting.rows.front(), 1);
  }
  return !absl::EqualsIgnoreCase(mode, "dynamic");
}

absl::Status HiddenWrite::CheckUntouched(const Layout& member, const std::string& condition) const {
  const std::string sql = absl::Substitute("SELECT 1 FROM $0 WHERE $1 LIMIT 1", caller_.NameOf(table_), condition);
  ABSL_ASSIGN_OR_RETURN(const ResultSet found, caller_.Run(sql, {.only_member = member.name}));
  if (found.rows.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("some of the rows that this would replace are stored by (",
                                                    member.spec->ToString(),
                                                    "), in partitions that it does not name. Nothing was changed. Drop "
                                                    "those partitions first, or overwrite the whole table"));
}

absl::Status HiddenWrite::ReplacePartitions(const std::vector<const Layout*>& members, const Layout& current) {
  ABSL_ASSIGN_OR_RETURN(const std::set<Partition> written,
                        members.size() > 1 ? PartitionsWritten(current) : std::set<Partition>());
  const auto add = [](std::string* out, const Partition& partition) {
    *out += QuoteString(absl::StrJoin(partition, "/"));
  };
  for (const Layout* member : members) {
    if (member == &current || written.empty()) continue;
    ABSL_RETURN_IF_ERROR(
        CheckUntouched(*member, absl::Substitute("$0 AND concat_ws('/', $1) IN ($2)", CoveringRange(current, written),
                                                 absl::StrJoin(PartitionSql(*current.spec, caller_.dialect()), ", "),
                                                 absl::StrJoin(written, ", ", add))));
  }
  return WriteMember(context_, InsertSql(current, /*overwrite=*/true), current.name, caller_);
}

absl::StatusOr<std::optional<PartitionFilter>> HiddenWrite::PartitionsNamed(const Layout& member) const {
  PartitionFilter named = StaticPart(insert_.partition);
  for (PartitionCondition& given : named) {
    const PartitionField* field = member.spec->FindIdentity(given.column);
    // A folder's name keeps a timestamp only to the second.
    if (field == nullptr ||
        (field->IsHidden() && ColumnType::Of(field->source.type).kind == ColumnType::Kind::kTimestamp))
      return std::nullopt;
    if (!field->IsHidden()) continue;
    const std::string value =
        FieldSql(*field, ValueSql(given, field->source), member.spec->timezone, caller_.dialect());
    ABSL_ASSIGN_OR_RETURN(const ResultSet result, caller_.RunVerbatim("SELECT " + Cast(value, "", "string")));
    given.value = result.rows.at(0).at(0);
  }
  return named;
}

absl::Status HiddenWrite::ReplaceRows(const std::vector<const Layout*>& members, const Layout& current) {
  Overwrite overwrite{.root = table_, .target = current.name, .condition = HasValuesSql(insert_.partition, columns_)};
  for (const Layout* member : members) {
    ABSL_ASSIGN_OR_RETURN(const std::optional<PartitionFilter> named, PartitionsNamed(*member));
    ABSL_RETURN_IF_ERROR(named ? CheckClearsOnlyWritten(*member, *named)
                               : CheckUntouched(*member, overwrite.condition));
    if (named) overwrite.going[member->name] = *named;
  }
  // An INSERT of nothing has the engine say now whether it would refuse the real one.
  const std::string insert = InsertSql(current, /*overwrite=*/false);
  ABSL_RETURN_IF_ERROR(WriteMember(context_, insert + " WHERE false", current.name, caller_));
  if (!overwrite.going.contains(current.name)) ABSL_RETURN_IF_ERROR(CheckNoKeptFiles(current));
  if (overwrite.going.empty()) return WriteMember(context_, insert, current.name, caller_);

  ABSL_ASSIGN_OR_RETURN(overwrite.written,
                        current.partition_columns.empty() ? std::set<Partition>() : PartitionsWritten(current));
  ABSL_ASSIGN_OR_RETURN(overwrite.settings, SessionSettings());
  overwrite.new_rows = absl::StrCat(
      "SELECT ", StoredValuesSql(current.VisibleColumns(), *current.spec, caller_.dialect()), " FROM ", SourceSql());
  ABSL_ASSIGN_OR_RETURN(const auto lock, context_.Lock(table_));
  ABSL_ASSIGN_OR_RETURN(const auto member_locks, LockMembers(context_, table_));
  for (const auto& [member, named] : overwrite.going) {
    ABSL_ASSIGN_OR_RETURN(const TableInfo table, context_.warehouse.Describe(member));
    const Statement trial{.kind = Statement::Kind::kDropPartitions,
                          .partitions = {named},
                          .if_exists = true,
                          .with_data = true,
                          .dry_run = true};
    if (!table.partition_columns.empty()) ABSL_RETURN_IF_ERROR(DropPartitionsOf(context_, trial, table).status());
  }
  if (!overwrite.going.contains(current.name)) {
    ABSL_RETURN_IF_ERROR(FinishJobsInTheWay(context_, current.name, overwrite.written));
    ABSL_RETURN_IF_ERROR(Extract(context_, current.name,
                                 [&overwrite](const Partition& each) { return overwrite.written.contains(each); }));
  }
  return RunOverwrite(context_, overwrite, *scratch_);
}

}  // namespace seam
