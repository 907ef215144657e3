// Layouts and stores for the unit tests.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "catalog/model/snapshot.h"
#include "catalog/store/store.h"
#include "rewriter/analysis/metadata.h"

namespace seam {

// A table in the database db with the columns id and amt, whose months [first, end) are merged where its policy says.
inline std::shared_ptr<Layout> MakeLayout(const std::string& name, std::vector<Column> partition_columns,
                                          Settings settings, Month first = Month(2018, 1), Month end = Month(2018, 4)) {
  const TableInfo table{
      {"db", name}, {{"id", "bigint"}, {"amt", "double"}}, std::move(partition_columns), "file:/w/" + name};
  auto layout =
      std::make_shared<Layout>(Layout::Create(table, Policy::Parse(table.name, std::move(settings)).value()).value());
  layout->has_original_column = layout->policy.in_place;
  const TableName home = layout->policy.in_place ? table.name : layout->policy.companion_table;
  if (home != table.name) layout->tier_tables.insert(home);
  for (Month month = first; month < end; ++month) layout->segments[month] = {.table = home, .generation = {month}};
  return layout;
}

// The table db.<name> (id BIGINT, kind STRING, ts TIMESTAMP) under these fields, each a transform, a width and a
// column.
inline std::shared_ptr<Layout> MakeHiddenLayout(const std::string& name,
                                                const std::vector<std::tuple<Transform, int, size_t>>& fields) {
  const std::vector<Column> columns = {{"id", "bigint"}, {"kind", "string"}, {"ts", "timestamp"}};
  TableInfo table{{"db", name}, columns, {}, "file:/w/" + name};
  PartitionSpec spec;
  for (const auto& [transform, width, source] : fields) {
    const PartitionField& field =
        spec.fields.emplace_back(PartitionField::Create(transform, width, columns[source], false).value());
    table.partition_columns.push_back(field.PartitionColumn());
    table.data_columns[source].name = spec.StoredAs(field.source);
  }
  return std::make_shared<Layout>(Layout::Create(table, Policy::Parse(table.name, {}).value(), spec).value());
}

// A table of each kind.
inline Snapshot MakeVariedSnapshot() {
  const std::vector<Column> dt = {{"dt", "string"}};
  const auto ev = MakeLayout("ev", dt, {{"layout", "in_place"}});
  const auto busy = MakeLayout("busy", {{"region", "string"}, {"dt", "int"}}, {{"late_writes", "replace"}});
  busy->hidden_hours = {"2018030100", "2018030101"};
  busy->segments[Month(2018, 2)].masked = {{"e'u", "2018020100"}};
  busy->segments[Month(2018, 3)].generation.number = 2;
  const auto lost = MakeLayout("lost", dt, {{"layout", "in_place"}});
  lost->segments[Month(2018, 1)].hours = HourSource::kLost;
  const auto hidden = MakeHiddenLayout("hidden", {{Transform::kDays, 0, 2}, {Transform::kBucket, 16, 0}});
  const auto evolved = MakeHiddenLayout("hidden_spec1", {{Transform::kTruncate, 10, 0}, {Transform::kIdentity, 0, 1}});
  hidden->later_members = {evolved->name};
  const auto seen = MakeLayout("seen", dt, {{"layout", "view"}});
  seen->live_table = seen->policy.live_table;
  seen->epochs = {{"db", "seen_epoch_1"}};
  Snapshot::Layouts layouts;
  for (const auto& layout :
       {hidden, evolved, ev, busy, lost, seen, MakeLayout("bent", dt, {{"short_literals", "period"}}),
        MakeLayout("fresh", dt, {}, Month(), Month()),
        MakeLayout("nested", {{"y", "int"}, {"m", "string"}, {"d", "string"}}, {{"columns", "y,m,d"}})}) {
    layouts[layout->name] = layout;
  }
  return {1, layouts};
}

// db.report is a view of db.ev.
inline ResolvedMetadata MetadataOfReport() {
  ResolvedMetadata metadata;
  metadata[{MetadataRequest::Kind::kRelation, {"db", "report"}}] = {.kind = MetadataResult::Kind::kView,
                                                                    .text = "SELECT * FROM ev",
                                                                    .columns = {{"hour", "string"}},
                                                                    .outputs = {"dt"}};
  return metadata;
}

class MemoryStore : public Store {
 public:
  struct Disk {
    int64_t version = 0;
    std::map<std::pair<Collection, std::string>, std::string> records;
  };

  explicit MemoryStore(Disk& disk) : disk_(disk) {}

  absl::StatusOr<int64_t> Version() override { return disk_.version; }
  absl::StatusOr<std::vector<Record>> List(Collection collection, std::string_view prefix) override {
    std::vector<Record> found;
    for (const auto& [key, value] : disk_.records) {
      if (key.first == collection && key.second.starts_with(prefix)) found.push_back({key.second, value});
    }
    return found;
  }
  absl::Status Commit(int64_t /*expected*/, const std::vector<Write>& writes) override {
    for (const Write& write : writes) {
      disk_.records.erase({write.collection, write.key});
      if (write.value) disk_.records[{write.collection, write.key}] = *write.value;
    }
    ++disk_.version;
    return absl::OkStatus();
  }

 private:
  Disk& disk_;
};

}  // namespace seam
