#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <future>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "lifecycle/engine/sql_warehouse.h"
#include "lifecycle/scheduler.h"
#include "lifecycle/statements/drop_command.h"
#include "tests/unit/support/fixtures.h"
#include "tests/unit/support/memory_services.h"

namespace seam {
namespace {

// Answers in the shapes that Impala's documentation shows, since no real one can be had for tests.
class ScriptedImpala : public Engine {
 public:
  explicit ScriptedImpala(std::vector<std::string>& statements) : statements_(statements) {}

  absl::StatusOr<ResultSet> Execute(std::string_view sql, const CancelCheck& /*cancelled*/) override {
    statements_.emplace_back(sql);
    dropped_ |= absl::StrContains(sql, " DROP ");
    if (sql.starts_with("DESCRIBE")) {
      return ResultSet{{},
                       {{"# col_name", "data_type"},
                        {"", {}},
                        {"id", "int"},
                        {"# Partition Information", {}},
                        {"# col_name", "data_type"},
                        {"dt", "string"},
                        {"# Detailed Table Information", {}},
                        {"Location:   ", "s3a://b/t"},
                        {"Table Type: ", "EXTERNAL_TABLE"}}};
    }
    ResultSet partitions{{{"dt"}, {"#Rows"}, {"Location"}}, {{"2", "-1", "s3a://b/t/dt=2"}, {"Total", "-1", ""}}};
    if (!dropped_) partitions.rows.push_back({"1", "-1", "s3a://b/t/dt=1"});
    return sql.starts_with("SHOW PARTITIONS") ? partitions : ResultSet();
  }
  absl::StatusOr<bool> IsRunning(std::string_view /*operation*/) override { return false; }
  absl::StatusOr<std::string> ProductName() override { return "Impala"; }
  std::string SessionName() const override { return "scripted"; }
  absl::Status EndSession(std::string_view /*name*/) override { return absl::OkStatus(); }

 private:
  std::vector<std::string>& statements_;
  bool dropped_ = false;
};

class Silent : public JobObserver {
  void Log(std::string /*line*/) override {}
  bool IsCancelled() const override { return false; }
};

class NoSession : public ClientSession {
  absl::StatusOr<ResultSet> Run(const std::string& sql, const ReplanOptions& /*replan*/) override {
    return absl::InternalError(sql);
  }
  const Dialect& dialect() const override { return ImpalaDialect(); }
  TableName StoredName(const TableName& table) const override { return table; }
  std::string NameOf(const TableName& table) const override { return table.ToString(); }
};

TEST(Drop, InvalidatesImpalasMetadataAfterwards) {
  MemoryStore::Disk disk;
  MemoryServices home(disk);
  std::vector<std::string> statements;
  SqlWarehouse warehouse(std::make_unique<ScriptedImpala>(statements), ImpalaDialect(), nullptr,
                         [](const TableName& table) { return table; });
  const StorageConfig config;
  const auto storages = OpenStorageResolver(config, warehouse, "ann");
  Silent observer;
  NoSession caller;
  const auto plan =
      PlanStatement("ALTER TABLE t DROP PARTITION (dt < '2')", {*home.catalog->snapshot(), ImpalaDialect(), "db"}).plan;
  const auto result =
      DropPartitions({home.services, warehouse, *storages, observer, "ann"}, plan->command.value(), caller);
  ASSERT_TRUE(result.ok()) << result.status();
  EXPECT_THAT(result->rows,
              testing::ElementsAre(ResultSet::Row{"dt=1", "s3a://b/t/dt=1", {}, {}, "dropped; files kept"}));
  EXPECT_THAT(statements, testing::Contains("ALTER TABLE `db`.`t` DROP IF EXISTS PARTITION (`dt` = '1')"));
  EXPECT_EQ(statements.back(), "INVALIDATE METADATA `db`.`t`");
}

TEST(Location, ComparesPlacesNotSpellings) {
  EXPECT_EQ(Location("file:///a//b/../c/"), Location("/a/c"));
  EXPECT_TRUE(Location("hdfs://nn:8020/a").Contains(Location("hdfs://alias/a/b")));
  EXPECT_FALSE(Location("hdfs://nn/a").Contains(Location("hdfs://nn/ab")));
}

TEST(Scheduler, WindowsMayPassMidnight) {
  const TimeWindow window = TimeWindow::Parse("22:00-06:00", absl::FixedTimeZone(3600)).value();
  const auto at = [](int hour) { return absl::FromUnixSeconds(int64_t{hour} * 3600); };
  EXPECT_TRUE(window.Contains(at(21)) && window.Contains(at(4)));
  EXPECT_FALSE(window.Contains(at(20)) || window.Contains(at(5)));
}

TEST(Scheduler, FiveHundredTablesTakeTurns) {
  MemoryStore::Disk disk;
  MemoryServices home(disk);
  for (int i = 0; i < 500; ++i) {
    Layout layout =
        *MakeLayout(absl::StrCat("t", i), {{"dt", "string"}}, {{"merge_after", "1 month"}}, Month(), Month());
    layout.author = layout.name.table;
    ASSERT_TRUE(home.catalog->Commit({layout.name, layout}).ok());
  }
  std::mutex mutex;
  std::condition_variable changed;
  std::set<std::string> served;
  int running = 0;
  int most = 0;
  const Scheduler scheduler(home.services, {.max_jobs = 3, .interval = absl::Milliseconds(1)},
                            [&](const std::string& user, JobObserver&, auto) {
                              std::unique_lock lock(mutex);
                              most = std::max(most, ++running);
                              lock.unlock();
                              absl::SleepFor(absl::Milliseconds(1));
                              lock.lock();
                              --running;
                              served.insert(user);
                              changed.notify_all();
                              return absl::OkStatus();
                            });
  std::unique_lock lock(mutex);
  changed.wait(lock, [&] { return served.size() == 500; });
  EXPECT_LE(most, 3);
}

TEST(Scheduler, ResumesAJobOnlyOnceItsTableIsFree) {
  MemoryStore::Disk disk;
  MemoryServices home(disk);
  const TableName table{"db", "t"};
  std::promise<bool> was_free;
  std::atomic<bool> has_run = false;
  const Scheduler scheduler(home.services, {}, [&](const std::string& /*user*/, JobObserver&, auto) {
    if (!has_run.exchange(true)) was_free.set_value(!home.services.locks.IsBusy(table));
    return absl::OkStatus();
  });
  {
    const TableLocks::Ticket in_use(home.services.locks, table);
    Job job = home.journal->NewJob(table, Job::Kind::kMerge, "201801", "ann", absl::Now());
    job.step = JobStep::kQuarantine;
    ASSERT_TRUE(home.journal->Save(job, {}, "{}").ok());
    absl::SleepFor(absl::Milliseconds(20));
  }
  EXPECT_TRUE(was_free.get_future().get());
}

}  // namespace
}  // namespace seam
