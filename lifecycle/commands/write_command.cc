#include "lifecycle/commands/write_command.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "lifecycle/commands/open_jobs.h"
#include "lifecycle/commands/unmerging.h"
#include "lifecycle/commands/write_stage.h"
#include "lifecycle/drop/matching.h"
#include "lifecycle/hidden/hidden_write.h"
#include "rewriter/writes.h"
#include "wire/message.h"

namespace seam {
namespace {

// One INSERT into an enrolled table.
struct Target {
  const Insert* insert;
  TableName table;
  std::unique_ptr<WriteStage> stage;
};

class Writer {
 public:
  Writer(const Workshop& shop, const Command& command, Caller& caller, std::optional<TableName> member)
      : shop_(shop), command_(command), caller_(caller), member_(std::move(member)) {}

  absl::StatusOr<ResultSet> Run() {
    Clearance clearance{.verbatim = !command_.statement.query, .may_write = true, .only_member = member_};
    std::vector<std::unique_ptr<HiddenWrite>> hidden;
    const std::map<size_t, TableName> enrolled =
        clearance.verbatim ? std::map<size_t, TableName>{{0, command_.table}} : command_.enrolled;
    for (const auto& [index, table] : enrolled) {
      ABSL_ASSIGN_OR_RETURN(const Layout layout, shop_.LayoutOf(table));
      if (layout.spec && !member_) {
        ABSL_ASSIGN_OR_RETURN(hidden.emplace_back(),
                              HiddenWrite::Create(shop_, command_.statement.inserts[index], layout, caller_));
        clearance.stages[index] = hidden.back()->stage();
        continue;
      }
      Target& target = targets_.emplace_back(&command_.statement.inserts[index], table);
      ABSL_ASSIGN_OR_RETURN(const WriteRoute route, RouteOf(*target.insert, layout, caller_.dialect()));
      // A month may be merged before the lock is had, so whatever leaves its hours open is staged.
      if (route != WriteRoute::kStage && NamesOneHour(target.insert->partition, layout)) continue;
      ABSL_ASSIGN_OR_RETURN(target.stage, WriteStage::Create(shop_, *target.insert, table, caller_));
      clearance.stages[index] = target.stage->name();
    }

    for (const Target& target : targets_) {
      if (target.stage) continue;
      ABSL_RETURN_IF_ERROR(LockTables());
      ABSL_ASSIGN_OR_RETURN(const PartitionMatcher named, MatcherOf(target));
      ABSL_RETURN_IF_ERROR(MakeRoom(target, [&named](const Partition& each) { return named.Matches(each); }));
    }
    const absl::Cleanup note_changes = [this] {
      for (const Target& target : targets_) shop_.site.traffic.NoteChange(target.table);
    };
    ABSL_ASSIGN_OR_RETURN(ResultSet result, caller_.Run(command_.sql, clearance));
    for (const Target& target : targets_) {
      if (target.stage) ABSL_RETURN_IF_ERROR(Deliver(target));
    }
    locks_.clear();
    for (const std::unique_ptr<HiddenWrite>& write : hidden) ABSL_RETURN_IF_ERROR(write->Deliver());
    return result;
  }

 private:
  // In the order of their names, so that two statements cannot wait for each other.
  absl::Status LockTables() {
    if (!locks_.empty()) return absl::OkStatus();
    std::set<TableName> tables;
    for (const Target& target : targets_) tables.insert(target.table);
    for (const TableName& table : tables) {
      ABSL_ASSIGN_OR_RETURN(locks_.emplace_back(), shop_.Lock(table));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<PartitionMatcher> MatcherOf(const Target& target) const {
    ABSL_ASSIGN_OR_RETURN(const Layout layout, shop_.LayoutOf(target.table));
    return PartitionMatcher::Create(layout.partition_columns, StaticPart(target.insert->partition));
  }

  static bool MayAppend(const Target& target, const Layout& layout) {
    return !target.insert->overwrite && layout.policy.late_writes == LateWrites::kAppend;
  }

  absl::Status MakeRoom(const Target& target, PartitionChoice written) const {
    ABSL_ASSIGN_OR_RETURN(const Layout layout, shop_.LayoutOf(target.table));
    const auto only_if_hidden = [&](const Partition& each) {
      return layout.hidden_hours.contains(layout.time.OriginalOf(each)) && written(each);
    };
    return MayAppend(target, layout) ? Settle(shop_, target.table, only_if_hidden)
                                     : Extract(shop_, target.table, written);
  }

  // Most staged INSERTs turn out to write fresh hours, and need not wait for a job on another month. The pin makes a
  // job that comes to theirs wait instead.
  std::shared_ptr<Pin> PinIfClear(const Target& target, const std::set<Partition>& written) const {
    std::shared_ptr<Pin> pin = shop_.site.traffic.Enter(WordSet("INSERT " + target.table.table));
    const Layout* layout = pin ? pin->snapshot().Find(target.table) : nullptr;
    const auto is_clear = [&](const Partition& partition) {
      const std::optional<Month> month = layout->time.MonthOf(partition);
      return !month ||
             (!layout->IsUnsettled(*month) && (!layout->months.contains(*month) || MayAppend(target, *layout)));
    };
    return layout != nullptr && std::ranges::all_of(written, is_clear) ? pin : nullptr;
  }

  absl::Status Deliver(const Target& target) {
    ABSL_ASSIGN_OR_RETURN(const WriteStage::Contents contents, target.stage->Look());
    ABSL_ASSIGN_OR_RETURN(const Layout layout, shop_.LayoutOf(target.table));
    for (const Partition& partition : contents.partitions) ABSL_RETURN_IF_ERROR(CheckNotReserved(partition, layout));
    ABSL_ASSIGN_OR_RETURN(const PartitionMatcher named, MatcherOf(target));
    const auto is_named = [&named](const Partition& each) { return named.Matches(each); };

    if (contents.clears_others) return ClearAndDeliver(target, is_named);
    std::shared_ptr<Pin> pin;
    if (NamesOneHour(target.insert->partition, layout)) {
      ABSL_ASSIGN_OR_RETURN(const bool touches_months, MayTouchMonths(target.insert->partition, layout));
      if (!touches_months) pin = PinIfClear(target, contents.partitions);
      if (!pin) ABSL_RETURN_IF_ERROR(LockTables());
      if (!pin) ABSL_RETURN_IF_ERROR(MakeRoom(target, is_named));
    } else if (pin = PinIfClear(target, contents.partitions); !pin) {
      ABSL_RETURN_IF_ERROR(LockTables());
      ABSL_RETURN_IF_ERROR(
          MakeRoom(target, [&contents](const Partition& each) { return contents.partitions.contains(each); }));
    }
    return caller_
        .Run(target.stage->InsertSql(target.table, /*dry=*/false), {.verbatim = true, .is_pinned = pin != nullptr})
        .status();
  }

  // The engine, too, deletes the old rows before it writes the new. From then on the stage may be the only copy of any.
  absl::Status ClearAndDeliver(const Target& target, PartitionChoice is_named) {
    ABSL_RETURN_IF_ERROR(caller_.RunVerbatim(target.stage->InsertSql(target.table, /*dry=*/true)).status());
    ABSL_RETURN_IF_ERROR(LockTables());
    ABSL_RETURN_IF_ERROR(ChooseMerged(shop_, target.table, is_named).status());
    return target.stage->scratch().KeepUnlessDone([&]() -> absl::Status {
      ABSL_RETURN_IF_ERROR(Discard(shop_, target.table, is_named, Erasure::kQuarantine).status());
      ABSL_RETURN_IF_ERROR(FinishAllJobs(shop_, target.table));
      return caller_.RunVerbatim(target.stage->InsertSql(target.table, /*dry=*/false)).status();
    });
  }

  const Workshop& shop_;
  const Command& command_;
  Caller& caller_;
  const std::optional<TableName> member_;
  std::vector<Target> targets_;
  std::vector<std::unique_ptr<TableLocks::Ticket>> locks_;
};

}  // namespace

absl::StatusOr<ResultSet> RunWrite(const Workshop& shop, const Command& command, Caller& caller) {
  return Writer(shop, command, caller, std::nullopt).Run();
}

absl::Status WriteMember(const Workshop& shop, const std::string& sql, const TableName& member, Caller& caller) {
  // The planner ends it at once if a merged month or a job may be in its way.
  const absl::Status relayed = caller.Run(sql, {.only_member = member}).status();
  shop.site.traffic.NoteChange(member);
  if (!absl::IsAborted(relayed) || IsEnginesOwn(relayed)) return relayed;
  Command command{.table = member, .sql = sql, .enrolled = {{0, member}}};
  ABSL_ASSIGN_OR_RETURN(command.statement, Parse(sql, caller.dialect().lexical));
  return Writer(shop, command, caller, member).Run().status();
}

}  // namespace seam
