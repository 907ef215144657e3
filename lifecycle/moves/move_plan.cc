#include "lifecycle/moves/move_plan.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "lifecycle/jobs/plan_json.h"

namespace seam {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PartitionFiles, table, partition, location, aside, files, is_hour, is_copy,
                                   overwritten, added)
NLOHMANN_JSON_SERIALIZE_ENUM(LateWrites, {{LateWrites::kError, "error"},
                                          {LateWrites::kAppend, "append"},
                                          {LateWrites::kReplace, "replace"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Erasure, {{Erasure::kQuarantine, "quarantine"},
                                       {Erasure::kTrash, "trash"},
                                       {Erasure::kDelete, "delete"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(MovePlan, month, expire_before, attempt, before, after, manifest_before,
                                                manifest_after, incoming, outgoing, stage_table, stage, quarantines,
                                                restores, chosen, erasure, only_masks, period, late_writes, left, codec,
                                                stored_rows, epoch)

Volume VolumeOf(const std::vector<PartitionFiles>& filesets) {
  Volume total;
  for (const PartitionFiles& fileset : filesets) {
    const Volume volume = VolumeOf(fileset.files);
    total = {total.files + volume.files, total.bytes + volume.bytes};
  }
  return total;
}

std::set<std::string> HoursOf(const std::vector<PartitionFiles>& filesets, const TimeScheme& time, bool with_copies) {
  std::set<std::string> hours;
  for (const PartitionFiles& fileset : filesets) {
    if (fileset.is_hour && (with_copies || !fileset.is_copy)) hours.insert(time.OriginalOf(fileset.partition));
  }
  return hours;
}

void LeaveHours(MovePlan& plan, const TimeScheme& time, const std::set<std::string>& hours) {
  std::erase_if(plan.outgoing, [&](const PartitionFiles& fileset) {
    return fileset.is_hour && hours.contains(time.OriginalOf(fileset.partition));
  });
}

std::string ListLeft(const std::vector<std::string>& left) {
  constexpr size_t kMost = 10;
  return absl::StrCat(
      absl::StrJoin(absl::MakeSpan(left).subspan(0, kMost), "; "),
      left.size() > kMost ? absl::StrCat("; and ", left.size() - kMost, " more, which the operation log lists") : "");
}

std::vector<std::string> IdentitiesOf(const std::vector<FileStatus>& files) {
  std::vector<std::string> identities;
  for (const FileStatus& file : files) {
    if (IsDataFile(file))
      identities.push_back(absl::StrCat(file.name, " ", file.size, " ",
                                        file.version.empty() ? absl::StrCat(file.modified_us) : file.version));
  }
  return identities;
}

absl::StatusOr<std::string> EncodePlan(const MovePlan& plan) { return ToJson(plan); }

absl::StatusOr<MovePlan> LoadMovePlan(const Journal& journal, const Job& job) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, journal.PlanOf(job));
  return FromJson<MovePlan>(text);
}

}  // namespace seam
