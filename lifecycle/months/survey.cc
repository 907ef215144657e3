#include "lifecycle/months/survey.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "lifecycle/drop/location_guard.h"
#include "lifecycle/jobs/detach.h"
#include "lifecycle/months/adoption.h"
#include "lifecycle/months/inventory.h"
#include "lifecycle/months/pieces.h"

namespace seam {
namespace {

using Kind = Job::Kind;

class Surveyor {
 public:
  Surveyor(const Workshop& shop, const Job& job, const Layout& layout, const TableInfo& table, MovePlan& plan)
      : shop_(shop), job_(job), layout_(layout), time_(layout.time), table_(table), plan_(plan) {}

  absl::StatusOr<std::string> Run(const std::set<std::string>& unsettled) {
    ABSL_ASSIGN_OR_RETURN(const std::vector<Partition> partitions, shop_.warehouse.ListPartitions(table_));
    live_ = HoursByMonth(time_, partitions)[plan_.month];
    if (const auto merged = layout_.months.find(plan_.month); merged != layout_.months.end()) {
      plan_.before = merged->second;
      ABSL_ASSIGN_OR_RETURN(plan_.manifest_before, shop_.site.catalog.ManifestOf(layout_.name, plan_.month));
    }
    if (job_.kind == Kind::kSplit || job_.kind == Kind::kExtract) return ForSplit();
    if (job_.kind == Kind::kRestore) return ForRestore();
    if (job_.kind == Kind::kExpire) return ForExpiry();
    if (job_.kind == Kind::kDiscard) return ForDiscard();
    std::erase_if(live_, [&](const Partition& hour) { return unsettled.contains(time_.OriginalOf(hour)); });
    return ForMerge();
  }

 private:
  absl::StatusOr<std::string> ForMerge() {
    const Policy& policy = layout_.policy;
    const bool lost = plan_.before && plan_.before->hours == HourSource::kLost;
    const bool archived = plan_.before && plan_.before->table == policy.archive_table;
    if (!plan_.before && live_.empty()) return "it has no partitions";
    if (lost && job_.kind == Kind::kMerge && !live_.empty()) return "its hours are lost, so later ones stay beside it";
    if (!lost) ABSL_RETURN_IF_ERROR(TakeHours());
    if (plan_.outgoing.empty() && !plan_.before) return "none of its hours can be merged";
    if (plan_.outgoing.empty() && (archived || job_.kind == Kind::kMerge))
      return archived ? "already archived" : "already merged";

    MergedMonth& after = PlanGeneration();
    if (!plan_.before) return "";
    ABSL_RETURN_IF_ERROR(SettleLateWrites(*plan_.before, after));
    ABSL_RETURN_IF_ERROR(TakeGeneration(*plan_.before));
    return "";
  }

  MergedMonth& PlanGeneration() {
    const Policy& policy = layout_.policy;
    MergedMonth& after = plan_.after.emplace();
    after.table = policy.in_place ? layout_.name : policy.companion_table;
    if (job_.kind == Kind::kArchive || (plan_.before && plan_.before->table == policy.archive_table)) {
      after.table = policy.archive_table;
    }
    after.generation.month = plan_.month;
    if (plan_.before && plan_.before->hours == HourSource::kLost) after.hours = HourSource::kLost;
    return after;
  }

  absl::StatusOr<std::string> ForDiscard() {
    if (!plan_.before) return "not merged";
    plan_.before->masked.insert(plan_.chosen.begin(), plan_.chosen.end());
    const auto stays = [this](const auto& entry) { return !plan_.before->masked.contains(entry.first); };
    if (std::ranges::any_of(plan_.manifest_before.partitions, stays)) {
      MergedMonth& after = PlanGeneration();
      std::ranges::set_difference(plan_.before->appended, plan_.before->masked,
                                  std::inserter(after.appended, after.appended.end()));
    }
    ABSL_RETURN_IF_ERROR(TakeGeneration(*plan_.before));
    return "";
  }

  absl::Status SettleLateWrites(MergedMonth& before, MergedMonth& after) {
    std::set<std::string> hidden;
    std::vector<Partition> late;
    after.appended = before.appended;
    for (Piece& piece : plan_.outgoing) {
      const std::string hour = time_.OriginalOf(piece.partition);
      piece.is_copy = layout_.hidden_hours.contains(hour);
      after.appended.erase(piece.partition);
      if (piece.is_copy) {
        hidden.insert(hour);
      } else if (IsLateWrite(before, plan_.manifest_before, piece.partition) && VolumeOf(piece.files).files > 0) {
        late.push_back(piece.partition);
      }
    }
    if (!hidden.empty()) {
      ABSL_ASSIGN_OR_RETURN(const std::set<std::string> copied, FindCopiedHours(shop_, layout_, before, hidden));
      if (copied != hidden) {
        return absl::FailedPreconditionError(
            "an hour that had been copied into the month by hand has changed since. Run SET PARTITION POLICY again");
      }
    }
    if (late.empty()) return absl::OkStatus();
    const std::string report =
        absl::StrCat("a writer that bypasses seam has made ", NameSome(table_.partition_columns, late),
                     " again since the month was merged");
    const LateWrites meaning = layout_.policy.late_writes;
    if (meaning == LateWrites::kError) {
      return absl::FailedPreconditionError(
          report +
          ". Set late_writes to 'append' if those rows add to the merged ones, or 'replace' if they supersede them");
    }
    if (meaning == LateWrites::kReplace) before.masked.insert(late.begin(), late.end());
    shop_.observer.Log(absl::StrCat("Late writes: ", report, "; its rows ",
                                    meaning == LateWrites::kReplace ? "replace" : "add to", " the merged ones"));
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> ForSplit() {
    if (!plan_.before) return "not merged";
    if (plan_.before->hours == HourSource::kLost) return "its hours are lost, so it stays as it is";
    std::set<std::string> hours;
    for (const auto& [partition, tally] : plan_.manifest_before.partitions) {
      if (plan_.before->masked.contains(partition)) continue;
      const bool stays = job_.kind == Kind::kExtract && !plan_.chosen.contains(partition);
      plan_.only_masks |= stays;
      if (!stays) hours.insert(time_.OriginalOf(partition));
    }
    ABSL_RETURN_IF_ERROR(CheckNoneLive(hours, "Run the statement again"));
    if (!plan_.only_masks) ABSL_RETURN_IF_ERROR(TakeGeneration(*plan_.before));
    return "";
  }

  absl::StatusOr<std::string> ForExpiry() {
    absl::CivilSecond cutoff;
    if (!absl::ParseCivilTime(plan_.expire_before, &cutoff)) return absl::InternalError("the job has no cut-off");
    if (plan_.before && plan_.month + 1 > cutoff) return "a merged month expires only as a whole";
    std::erase_if(
        live_, [&](const Partition& hour) { return time_.EndOf(time_.HourOf(hour).value_or(Hour(cutoff))) > cutoff; });
    ABSL_RETURN_IF_ERROR(TakeHours());
    for (Piece& piece : plan_.outgoing)
      piece.is_copy = layout_.hidden_hours.contains(time_.OriginalOf(piece.partition));
    if (plan_.before) ABSL_RETURN_IF_ERROR(TakeGeneration(*plan_.before));
    return plan_.outgoing.empty() && !plan_.before ? "nothing in it can expire" : "";
  }

  absl::StatusOr<std::string> ForRestore() {
    const std::vector<Job> kept = shop_.site.journal.Jobs([this](const Job& job) {
      return job.table == layout_.name && job.subject == job_.subject && job.quarantined &&
             job.state == Job::State::kDone &&
             (job.kind == Kind::kMerge || job.kind == Kind::kArchive || job.kind == Kind::kExpire);
    });
    if (kept.empty()) return "nothing of it is in quarantine";
    ABSL_ASSIGN_OR_RETURN(MovePlan undone, LoadMovePlan(shop_.site.journal, kept.back()));
    const auto identity = [](const std::optional<MergedMonth>& month) { return month ? month->generation.number : 0; };
    if (!undone.before && !undone.after) plan_.before.reset();
    if (identity(undone.after) != identity(plan_.before))
      return "it has been split or merged anew since its files were set aside";

    if (HasChangedSince(undone)) return "hours of it have been changed since its files were set aside";
    plan_.restores = kept.back().id;
    plan_.after = undone.before;
    plan_.manifest_after = undone.manifest_before;
    for (Piece& piece : undone.outgoing) {
      if (plan_.after && (piece.is_copy || piece.overwritten)) plan_.after->masked.insert(piece.partition);
      if (piece.overwritten) continue;
      ABSL_ASSIGN_OR_RETURN(Storage* const storage, StorageOfWork(shop_, piece.aside));
      ABSL_ASSIGN_OR_RETURN(std::vector<FileStatus> files, ListFiles(*storage, piece.aside));
      if (VolumeOf(files).bytes != VolumeOf(piece.files).bytes) {
        return absl::DataLossError(absl::StrCat("files are missing from the quarantine folder ", piece.aside));
      }
      piece.files = std::move(files);
      piece.is_copy = false;
      plan_.incoming.push_back(std::move(piece));
    }
    ABSL_RETURN_IF_ERROR(CheckNoneLive(HoursOf(plan_.incoming, time_), "Use SPLIT PARTITIONS, which keeps those rows"));
    if (plan_.before) ABSL_RETURN_IF_ERROR(TakeGeneration(*plan_.before));
    return "";
  }

  // Whether seam has taken hours out of the generation that `move` made, or has emptied it.
  bool HasChangedSince(const MovePlan& move) const {
    if (!plan_.before) return false;
    std::set<Partition> masked = plan_.before->masked;
    for (const Piece& piece : move.outgoing) {
      if (piece.overwritten) masked.erase(piece.partition);
    }
    return !masked.empty() || plan_.manifest_before.partitions != move.manifest_after.partitions;
  }

  // Incoming hours are hidden while they are filled, which would hide rows that are there already.
  absl::Status CheckNoneLive(const std::set<std::string>& hours, std::string_view way_round) const {
    for (const Partition& partition : live_) {
      if (!hours.contains(time_.OriginalOf(partition))) continue;
      return absl::FailedPreconditionError(absl::StrCat(PartitionName(table_.partition_columns, partition),
                                                        " has been written since the month was merged. ", way_round));
    }
    return absl::OkStatus();
  }

  absl::Status TakeHours() {
    if (live_.empty()) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const Locations all, shop_.warehouse.Locate(table_, live_, /*all=*/true));
    Locations going = all;
    std::erase_if(going, [this](const auto& entry) { return !live_.contains(entry.first); });
    ABSL_ASSIGN_OR_RETURN(LocationGuard guard, LocationGuard::ForTable(shop_, table_, all, going));
    ABSL_RETURN_IF_ERROR(guard.AddOtherTables(going));
    const Location root(table_.location);
    ABSL_ASSIGN_OR_RETURN(Storage* const storage, shop_.RequireStorage(root, root));

    std::set<std::string> staying;
    for (const auto& [partition, location] : going) {
      std::optional<std::string> objection = guard.Objection(location);
      const auto overlaps = [&](const auto& other) {
        return other.first != partition && (location.Contains(other.second) || other.second.Contains(location));
      };
      const bool at_default = location == DefaultLocation(table_, partition);
      if (!at_default) {
        for (const auto& other : going) {
          if (overlaps(other)) staying.insert(time_.OriginalOf(other.first));
        }
        if (std::ranges::any_of(going, overlaps)) objection = "it shares its folder with another hour";
      }
      ABSL_ASSIGN_OR_RETURN(Storage* const own, shop_.storages.For(location, root));
      if (own != storage) objection = "it is not on the table's own file system";
      if (!objection && IsLink(*storage, location)) objection = "it is a link";
      if (!objection) continue;
      staying.insert(time_.OriginalOf(partition));
      shop_.observer.Log(
          absl::StrCat(PartitionName(table_.partition_columns, partition), " stays as it is: ", *objection));
    }
    std::erase_if(going, [&](const auto& entry) { return staying.contains(time_.OriginalOf(entry.first)); });
    return Take(table_, going, /*are_hours=*/true);
  }

  absl::Status TakeGeneration(const MergedMonth& month) {
    ABSL_ASSIGN_OR_RETURN(const TableInfo tier,
                          month.table == table_.name ? table_ : shop_.warehouse.Describe(month.table));
    ABSL_ASSIGN_OR_RETURN(const std::set<Partition> partitions, PartitionsOf(shop_, layout_, tier, month.generation));
    ABSL_ASSIGN_OR_RETURN(const Locations going, shop_.warehouse.Locate(tier, partitions, /*all=*/false));
    return Take(tier, going, /*are_hours=*/false);
  }

  absl::Status Take(const TableInfo& from, const Locations& going, bool are_hours) {
    const Location root(from.location);
    const Location quarantine = WorkFolder(root, "quarantine", job_);
    for (const auto& [partition, location] : going) {
      ABSL_ASSIGN_OR_RETURN(Storage* const storage, shop_.RequireStorage(location, root));
      if (location.file_system() != root.file_system() || location.Contains(root)) {
        return absl::FailedPreconditionError(
            absl::StrCat("the files in ", location, " cannot be moved to ", quarantine));
      }
      ABSL_ASSIGN_OR_RETURN(std::vector<FileStatus> files, ListFiles(*storage, location));
      // Named so that nothing takes it for a partition's folder.
      const Location aside =
          quarantine / absl::StrReplaceAll(PartitionName(from.partition_columns, partition), {{"=", "-"}});
      plan_.outgoing.push_back({from.name, partition, location, aside, std::move(files), are_hours});
      plan_.quarantines.insert(quarantine);
    }
    return absl::OkStatus();
  }

  const Workshop& shop_;
  const Job& job_;
  const Layout& layout_;
  const TimeScheme& time_;
  const TableInfo& table_;
  MovePlan& plan_;
  std::set<Partition> live_;  // The month's hours that have partitions of their own, and are to be dealt with.
};

}  // namespace

absl::StatusOr<std::string> Survey(const Workshop& shop, const Job& job, const Layout& layout, const TableInfo& table,
                                   const std::set<std::string>& unsettled, MovePlan& plan) {
  return Surveyor(shop, job, layout, table, plan).Run(unsettled);
}

absl::StatusOr<Locations> FindOrphanedHours(const Workshop& shop, const TableInfo& table, const MergedMonth& month) {
  const Location root(table.location);
  ABSL_ASSIGN_OR_RETURN(Storage* const storage, shop.storages.For(root, root));
  ABSL_ASSIGN_OR_RETURN(Manifest manifest, shop.site.catalog.ManifestOf(table.name, month.generation.month));
  Locations orphans;
  if (storage == nullptr || manifest.copied_us == 0) return orphans;
  ABSL_ASSIGN_OR_RETURN(const std::vector<Partition> partitions, shop.warehouse.ListPartitions(table));
  ABSL_ASSIGN_OR_RETURN(const Locations dropped, shop.site.leftovers.Of(table.name));
  for (const Partition& partition : partitions) manifest.partitions.erase(partition);
  for (const auto& [partition, tally] : manifest.partitions) {
    if (month.masked.contains(partition) || dropped.contains(partition)) continue;
    const Location location = DefaultLocation(table, partition);
    ABSL_ASSIGN_OR_RETURN(const std::vector<FileStatus> files, ListFiles(*storage, location));
    // Older files are the originals that a merge by hand left behind in an external table.
    const auto is_old = [&](const FileStatus& file) {
      return IsDataFile(file) && file.modified_us < manifest.copied_us;
    };
    if (VolumeOf(files).files > 0 && std::ranges::none_of(files, is_old)) orphans[partition] = location;
  }
  return orphans;
}

}  // namespace seam
