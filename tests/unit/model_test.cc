// The real job code against an engine in memory. Before each of a job's operations, a seeded choice lets a reader start
// or finish, a writer that bypasses seam write, MSCK REPAIR run, or seam crash. The model is a map from hours to rows.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lifecycle/commands/month_commands.h"
#include "lifecycle/commands/old_copies.h"
#include "lifecycle/commands/open_jobs.h"
#include "lifecycle/commands/set_policy.h"
#include "lifecycle/commands/unmerging.h"
#include "tests/unit/fixtures.h"
#include "tests/unit/memory_engine.h"

namespace seam {
namespace {

using Rows = std::map<std::string, std::multiset<int>>;

const TableName kTable{"db", "ev"};
const std::array<std::string, 5> kHours = {"2018010100", "2018011505", "2018013123", "2018020100", "2018021000"};

struct Crash {};

struct Process {
  explicit Process(MemoryStore::Disk& disk) : catalog(Catalog::Open(std::make_unique<MemoryStore>(disk)).value()) {}

  std::unique_ptr<Catalog> catalog;
  Traffic traffic{*catalog};
  std::unique_ptr<Journal> journal = Journal::Open(*catalog, nullptr).value();
  std::unique_ptr<Leftovers> leftovers = Leftovers::Open(*catalog).value();
  Site site{*catalog, traffic, *journal, *leftovers, {.cleanup_wait = absl::Seconds(3)}};
};

class World : public Observer {
 public:
  explicit World(unsigned seed) : random_(seed), overwrites_(seed % 2 == 0), in_place_(seed % 4 < 2) {
    engine_.tables[kTable].info = {kTable, {{"id", "int"}}, {{"dt", "string"}}, "file:/w/ev", "", FileFormat::kText};
    engine_.tables[kTable].info.owns_files = seed % 8 < 4;
    for (const std::string& hour : kHours) Write(hour, overwrites_);
  }

  // Returns how many jobs ran to their end.
  size_t Run() {
    Command enrol{.table = kTable};
    enrol.statement.settings = {{"layout", in_place_ ? "in_place" : "companion"},
                                {"late_writes", overwrites_ ? "replace" : "append"},
                                {"keep_originals", OneIn(2) ? "0 days" : "1 day"}};
    StartReader();
    EXPECT_TRUE(SetPolicy(Shop(), enrol).ok());
    for (int round = 0; round < 6 && !testing::Test::HasFailure(); ++round) {
      const std::array kinds = {Job::Kind::kMerge, Job::Kind::kMerge, Job::Kind::kArchive, Job::Kind::kSplit,
                                Job::Kind::kRestore};
      const MoveRequest request{kinds[random_() % kinds.size()], Month(2018, OneIn(4) ? 2 : 1)};
      Disturbed([&] { Note(RunMoves(Shop(), kTable, {request}, false, [] { return true; }).status().ToString()); });
      if (OneIn(2)) Settle();
      if (OneIn(3)) OverwriteThroughSeam(kHours[random_() % kHours.size()]);
      if (OneIn(8)) Disturbed([&] { Note(PurgeOldCopies(Shop(), {.table = kTable}).status().ToString()); });
    }
    Settle();
    return seam_->journal->Jobs([](const Job& job) { return job.state == Job::State::kDone; }).size();
  }

  void Log(std::string line) override { Note(std::move(line)); }
  bool IsCancelled() const override { return false; }
  absl::Time Now() const override { return absl::FromUnixMicros(engine_.clock_us); }
  void Pause() override {
    engine_.clock_us += 1'000'000;
    if (OneIn(3)) FinishReader();
  }

 private:
  struct Reader {
    std::shared_ptr<Pin> pin;
    std::set<std::string> unsure;  // Hours that it need not see up to date.
  };

  bool OneIn(unsigned count) { return random_() % count == 0; }
  Workshop Shop() { return {seam_->site, engine_, engine_, *this, "ann"}; }
  void Note(std::string line) { story_.push_back(std::move(line)); }
  std::string Story() const { return absl::StrJoin(story_, "\n"); }

  void Disturbed(absl::FunctionRef<void()> work) {
    engine_.before_each = [this] {
      if (OneIn(10)) StartReader();
      if (OneIn(12)) FinishReader();
      if (OneIn(60)) Write(kHours[random_() % kHours.size()], overwrites_);
      if (OneIn(30)) {
        for (auto& [name, table] : engine_.tables) engine_.Repair(table);
      }
      if (OneIn(150)) throw Crash();
    };
    try {
      work();
    } catch (const Crash&) {
      Note("crash");
      readers_.clear();
      seam_ = std::make_unique<Process>(disk_);
    }
    engine_.before_each = [] {};
  }

  // Once no job is open, every row that was ever acknowledged shows, and shows once.
  void Settle() {
    for (int tries = 0; tries < 50 && !seam_->journal->OpenJobs(kTable).empty(); ++tries) {
      const Job job = seam_->journal->OpenJobs(kTable).front();
      Disturbed([&] { Note("resumed: " + ResumeJob(Shop(), job, absl::InfiniteDuration()).ToString()); });
    }
    ASSERT_TRUE(seam_->journal->OpenJobs(kTable).empty()) << Story();
    while (!readers_.empty()) FinishReader();
    unsure_.clear();
    StartReader();
    FinishReader();
  }

  void Write(const std::string& hour, bool overwrites) {
    const int id = ++last_id_;
    if (!engine_.Insert(engine_.tables[kTable], hour, {{id, hour}}, overwrites)) return;
    const std::vector<Job> open = seam_->journal->OpenJobs(kTable);
    Note(absl::StrCat("wrote ", id, " to ", hour, open.empty() ? "" : " at " + open.back().step));
    if (overwrites) model_[hour].clear();
    model_[hour].insert(id);
    unsure_.insert(hour);
    for (Reader& reader : readers_) reader.unsure.insert(hour);
  }

  // Whatever late_writes says, the hour then has just the new row.
  void OverwriteThroughSeam(const std::string& hour) {
    absl::Status prepared = absl::AbortedError("crashed");
    Disturbed(
        [&] { prepared = Extract(Shop(), kTable, [&hour](const Partition& each) { return each.front() == hour; }); });
    Note(absl::StrCat("extracted ", hour, ": ", prepared.ToString()));
    if (prepared.ok()) Write(hour, /*overwrites=*/true);
  }

  void StartReader() { readers_.push_back({seam_->traffic.Enter(WordSet("SELECT * FROM ev")), unsure_}); }

  // The engine reads at the last moment, by the layout that the statement was planned with.
  void FinishReader() {
    if (readers_.empty()) return;
    std::swap(readers_[random_() % readers_.size()], readers_.back());
    const Reader reader = std::move(readers_.back());
    readers_.pop_back();
    Rows seen = Read(reader.pin->snapshot().Find(kTable));
    EXPECT_FALSE(seen.contains("misread")) << Story();
    for (const auto& [hour, ids] : model_) {
      EXPECT_EQ(std::ranges::adjacent_find(seen[hour]), seen[hour].end()) << "twice in " << hour << "\n" << Story();
      if (!reader.unsure.contains(hour)) EXPECT_EQ(seen[hour], ids) << hour << "\n" << Story();
    }
  }

  // What catalog/layout.h says a layout means.
  Rows Read(const Layout* layout) {
    Rows seen;
    for (const auto& [partition, location] : engine_.tables[kTable].partitions) {
      const std::string& value = partition.front();
      if (layout != nullptr &&
          (layout->hidden_hours.contains(value) || (layout->reserves_values && layout->time.GenerationOf(partition))))
        continue;
      for (const auto& row : engine_.Scan(kTable, value)) seen[row.hour == value ? value : "misread"].insert(row.id);
    }
    if (layout == nullptr) return seen;
    const Rows own = seen;
    for (const auto& [month, merged] : layout->months) {
      for (const auto& row : engine_.Select(*layout, {.month = merged})) {
        const bool replaced = overwrites_ && own.contains(row.hour) && !merged.appended.contains({row.hour});
        if (!replaced) seen[row.hour].insert(row.id);
      }
    }
    return seen;
  }

  std::mt19937 random_;
  const bool overwrites_;
  const bool in_place_;
  MemoryEngine engine_;
  MemoryStore::Disk disk_;
  std::unique_ptr<Process> seam_ = std::make_unique<Process>(disk_);
  Rows model_;
  std::set<std::string> unsure_;  // Written since the jobs last settled. Such rows may stay hidden until a job ends.
  std::vector<Reader> readers_;
  std::vector<std::string> story_;
  int last_id_ = 0;
};

TEST(Model, NoInterleavingLosesOrDoublesARow) {
#if defined(ABSL_HAVE_ADDRESS_SANITIZER) || defined(ABSL_HAVE_THREAD_SANITIZER)
  constexpr unsigned kRuns = 100;
#else
  constexpr unsigned kRuns = 3000;
#endif
  size_t jobs = 0;
  for (unsigned seed = 0; seed < kRuns && !HasFailure(); ++seed) {
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    jobs += World(seed).Run();
  }
  EXPECT_GT(jobs, 2 * kRuns);
}

}  // namespace
}  // namespace seam
