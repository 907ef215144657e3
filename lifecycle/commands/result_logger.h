// What is logged becomes the result as well, since many clients never show the log.
#pragma once

#include <string>

#include "lifecycle/jobs/job_context.h"

namespace seam {

class ResultLogger : public JobObserver {
 public:
  explicit ResultLogger(JobObserver& observer) : observer_(observer) {}

  void Log(std::string line) override {
    result_.rows.push_back({line});
    observer_.Log(std::move(line));
  }
  bool IsCancelled() const override { return observer_.IsCancelled(); }
  absl::Time Now() const override { return observer_.Now(); }
  void Wait(const ChangeSignal& changes, int64_t seen) override { observer_.Wait(changes, seen); }
  void Follow(const Job& job) override { observer_.Follow(job); }
  bool SetCancellable(bool is_cancellable) override { return observer_.SetCancellable(is_cancellable); }

  ResultSet Finish(std::string headline) {
    result_.rows.insert(result_.rows.begin(), {std::move(headline)});
    return std::move(result_);
  }

 private:
  JobObserver& observer_;
  ResultSet result_{{{"result"}}};
};

}  // namespace seam
