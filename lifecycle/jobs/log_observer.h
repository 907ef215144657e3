// For background work: what it reports goes to seam's log.
#pragma once

#include <atomic>
#include <string>

#include "absl/log/log.h"
#include "lifecycle/jobs/workshop.h"

namespace seam {

class LogObserver : public Observer {
 public:
  explicit LogObserver(const std::atomic<bool>& stopping) : stopping_(stopping) {}

  void Log(std::string line) override { LOG(INFO) << line; }
  bool IsCancelled() const override { return stopping_; }

 private:
  const std::atomic<bool>& stopping_;
};

}  // namespace seam
