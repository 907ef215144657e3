#include "lifecycle/months/move_plan.h"

#include "absl/status/status_macros.h"
#include "lifecycle/jobs/plan_json.h"

namespace seam {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Piece, table, partition, location, aside, files, is_hour, is_copy, overwritten,
                                   added)
NLOHMANN_JSON_SERIALIZE_ENUM(Erasure, {{Erasure::kQuarantine, "quarantine"},
                                       {Erasure::kTrash, "trash"},
                                       {Erasure::kDelete, "delete"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(MovePlan, month, expire_before, attempt, before, after, manifest_before,
                                                manifest_after, incoming, outgoing, stage_table, stage, quarantines,
                                                restores, chosen, erasure, only_masks)

Volume VolumeOf(const std::vector<Piece>& pieces) {
  Volume total;
  for (const Piece& piece : pieces) {
    const Volume volume = VolumeOf(piece.files);
    total = {total.files + volume.files, total.bytes + volume.bytes};
  }
  return total;
}

std::set<std::string> HoursOf(const std::vector<Piece>& pieces, const TimeScheme& time, bool with_copies) {
  std::set<std::string> hours;
  for (const Piece& piece : pieces) {
    if (piece.is_hour && (with_copies || !piece.is_copy)) hours.insert(time.OriginalOf(piece.partition));
  }
  return hours;
}

absl::StatusOr<std::string> EncodePlan(const MovePlan& plan) { return ToJson(plan); }

absl::StatusOr<MovePlan> LoadMovePlan(const Journal& journal, const Job& job) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, journal.PlanOf(job));
  return FromJson<MovePlan>(text);
}

}  // namespace seam
