#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace seam {

// A daily span of the clock, which may pass midnight.
struct TimeWindow {
  // 22:00-06:00
  static absl::StatusOr<TimeWindow> Parse(std::string_view text, absl::TimeZone zone);
  bool Contains(absl::Time time) const;

  int first_minute = 0;
  int end_minute = 0;  // Equal to the first for the whole day.
  absl::TimeZone zone;
};

}  // namespace seam
