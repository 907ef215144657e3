#include "lifecycle/time_window.h"

#include <string>

#include "absl/strings/str_split.h"

namespace seam {

absl::StatusOr<TimeWindow> TimeWindow::Parse(std::string_view text, absl::TimeZone zone) {
  const std::pair<std::string, std::string> ends = absl::StrSplit(text, absl::MaxSplits('-', 1));
  absl::Time first;
  absl::Time end;
  if (!absl::ParseTime("%H:%M", ends.first, &first, nullptr) || !absl::ParseTime("%H:%M", ends.second, &end, nullptr)) {
    return absl::InvalidArgumentError("expected a span of the day, such as \"22:00-06:00\"");
  }
  return TimeWindow{static_cast<int>(absl::ToUnixSeconds(first) / 60), static_cast<int>(absl::ToUnixSeconds(end) / 60),
                    zone};
}

bool TimeWindow::Contains(absl::Time time) const {
  const absl::CivilMinute now = absl::ToCivilMinute(time, zone);
  const int minute = now.hour() * 60 + now.minute();
  return first_minute < end_minute ? minute >= first_minute && minute < end_minute
                                   : minute >= first_minute || minute < end_minute;
}

}  // namespace seam
