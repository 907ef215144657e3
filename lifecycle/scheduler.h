// Works in the background: resumes open jobs, empties quarantines, and applies policies.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "lifecycle/jobs/workshop.h"
#include "lifecycle/time_window.h"

namespace seam {

struct SchedulerConfig {
  bool enabled = true;  // Whether policies are applied. Open jobs are resumed, and quarantines emptied, either way.
  int max_jobs = 1;
  absl::Duration interval = absl::Minutes(10);    // Between looks at one table, and before the first.
  absl::Duration first_retry = absl::Seconds(5);  // Doubles with each failure, up to an hour.
  TimeWindow window;
};

class Scheduler {
 public:
  // Runs `work` in a workshop of that user's.
  using Runner = std::function<absl::Status(const std::string& user, Observer& observer,
                                            absl::FunctionRef<absl::Status(const Workshop&)> work)>;

  Scheduler(Site& site, SchedulerConfig config, Runner runner);
  // Cancels what is running, and waits for it.
  ~Scheduler();

 private:
  struct Task {
    TableName table;
    std::string user;
    std::optional<Job> job;  // To resume, or to empty the quarantine of. Unset to apply the policy.
  };

  struct Timer {
    absl::Time due;
    int failures = 0;
  };

  void Work(bool applies_policies);
  std::optional<Task> NextTask(bool applies_policies);  // With mutex_ held.
  absl::Status Perform(const Task& task);
  bool MayApply(const TableName& table) const;

  Site& site_;
  const SchedulerConfig config_;
  const Runner runner_;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::map<std::string, Timer> timers_;  // By job or table.
  std::set<TableName> claimed_;
  std::set<std::string> holding_;  // Drops that may have left partitions parked, until they have been tried once.
  std::vector<std::thread> workers_;
};

}  // namespace seam
