// A replica's own view of its lease. It ends here before it does at the server, and once ended stays so. Thread-safe.
#pragma once

#include <cstdint>
#include <ctime>
#include <mutex>

#include "absl/time/time.h"

namespace seam {

class Lease {
 public:
  // Unlike the steady clock, it counts the time that the machine was suspended.
  static absl::Duration Now() {
    timespec now = {};
    clock_gettime(CLOCK_BOOTTIME, &now);
    return absl::DurationFromTimespec(now);
  }

  // The replica's number at the server, or 0.
  int64_t term() const {
    const std::scoped_lock lock(mutex_);
    if (Now() >= end_) term_ = 0;
    return term_;
  }

  void Begin(int64_t term, absl::Duration end) {
    const std::scoped_lock lock(mutex_);
    term_ = term;
    end_ = end;
  }

  void Extend(absl::Duration end) {
    const std::scoped_lock lock(mutex_);
    if (Now() < end_) end_ = end;
  }

  void End() { Begin(0, absl::ZeroDuration()); }

 private:
  mutable std::mutex mutex_;
  mutable int64_t term_ = 0;
  absl::Duration end_;
};

}  // namespace seam
