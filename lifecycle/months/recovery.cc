#include "lifecycle/months/recovery.h"

#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "lifecycle/months/adoption.h"
#include "lifecycle/months/inventory.h"
#include "lifecycle/months/volumes.h"

namespace seam {
namespace {

absl::StatusOr<Manifest> Recount(const Workshop& shop, const Layout& layout, MergedMonth month) {
  Manifest manifest;
  month.masked.clear();
  ABSL_ASSIGN_OR_RETURN(manifest.partitions, shop.warehouse.Count(layout, {.month = month}, {}));
  if (manifest.partitions.empty() && month.empty.empty()) {
    shop.observer.Log(
        absl::StrCat("Warning: the merged month ", MonthName(month.generation.month), " has no rows in ", month.table));
  }
  if (month.hours != HourSource::kOriginalColumn) return manifest;  // It was merged by hand.
  ABSL_ASSIGN_OR_RETURN(const std::optional<Volume> volume, VolumeOfMonth(shop, layout, month));
  manifest.copied_us = absl::ToUnixMicros(shop.observer.Now());
  manifest.files = volume.value_or(Volume()).files;
  manifest.bytes = volume.value_or(Volume()).bytes;
  return manifest;
}

// Such hours were being expired, or restored after that, and may have only some of their files.
void SettleHoursWithoutMonth(const Workshop& shop, const std::vector<Partition>& partitions, Layout& layout) {
  const std::set<std::string> present = OriginalsOfHours(layout.time, partitions);
  std::erase_if(layout.hidden_hours, [&present](const std::string& hour) { return !present.contains(hour); });
  std::set<std::string> hours = layout.hidden_hours;
  std::erase_if(hours, [&](const std::string& hour) {
    return layout.months.contains(layout.time.MonthOfOriginal(hour).value_or(Month()));
  });
  if (hours.empty()) return;
  shop.observer.Log(absl::StrCat("Warning: ", hours.size(), " hour(s) from ", *hours.begin(),
                                 " on were expiring, and stay hidden until drop_after takes them"));
}

}  // namespace

absl::Status RecoverMonths(const Workshop& shop, const std::vector<Partition>& partitions, bool heeds_late_writes,
                           Layout& layout, std::map<Month, std::optional<Manifest>>& manifests) {
  Layout doubtful = layout;
  std::erase_if(doubtful.months, [&layout](const auto& entry) { return !layout.IsUnsettled(entry.first); });
  if (!heeds_late_writes) doubtful.policy.settings.erase("late_writes");
  for (const auto& [month, merged] : layout.months) {
    manifests[month] = std::nullopt;
    if (doubtful.months.contains(month)) continue;
    ABSL_ASSIGN_OR_RETURN(manifests[month], Recount(shop, layout, merged));
  }
  std::vector<Partition> others = partitions;
  std::erase_if(others, [&](const Partition& partition) {
    const std::optional<Generation> generation = layout.time.GenerationOf(partition);
    return generation && layout.months.contains(generation->month) && !doubtful.months.contains(generation->month);
  });
  std::erase_if(layout.months, [&doubtful](const auto& entry) { return doubtful.months.contains(entry.first); });
  ABSL_RETURN_IF_ERROR(AdoptMonths(shop, others, doubtful, manifests));
  layout.months.merge(doubtful.months);
  layout.hidden_hours = std::move(doubtful.hidden_hours);
  layout.last_generation = std::move(doubtful.last_generation);
  layout.reserves_values = doubtful.reserves_values;

  for (auto& [month, merged] : layout.months) {
    for (const Partition& partition : std::exchange(merged.empty, {}))
      manifests[month]->partitions.try_emplace(partition);
  }
  SettleHoursWithoutMonth(shop, partitions, layout);
  return absl::OkStatus();
}

}  // namespace seam
