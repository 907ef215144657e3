#include "lifecycle/months/verification.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "lifecycle/months/pieces.h"
#include "lifecycle/months/staging.h"
#include "lifecycle/storage/footers.h"

namespace seam {
namespace {

absl::Status Mismatch(std::string_view what) {
  return absl::DataLossError(absl::StrCat("verification failed, and the originals stay: ", what));
}

int64_t RowsOf(const Tallies& tallies) {
  int64_t rows = 0;
  for (const auto& [partition, tally] : tallies) rows += tally.rows;
  return rows;
}

absl::StatusOr<std::vector<FileFacts>> FactsOf(const Workshop& shop, const std::vector<Piece>& pieces, bool is_text) {
  std::vector<FileFacts> facts;
  for (const Piece& piece : pieces) {
    ABSL_RETURN_IF_ERROR(shop.CheckCancelled());
    ABSL_ASSIGN_OR_RETURN(Storage* const storage, StorageOfWork(shop, piece.aside));
    for (const FileStatus& file : piece.files) {
      if (piece.is_copy || !IsDataFile(file)) continue;
      const Location path = piece.location / file.name;
      if (file.type == FileStatus::Type::kLink) return Mismatch(absl::StrCat(path, " is a symbolic link"));
      ABSL_ASSIGN_OR_RETURN(facts.emplace_back(), ReadFileFacts(*storage, path, file.size, is_text));
    }
  }
  return facts;
}

// The engine shows a user only the rows that its filters let through, and may skip subfolders. The files know better.
absl::Status CheckFooters(const Workshop& shop, const Layout& layout, const TableInfo& table, const MovePlan& plan,
                          const Tallies& seen) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<FileFacts> facts,
                        FactsOf(shop, plan.outgoing, table.format == FileFormat::kText));
  int64_t stored = 0;
  for (const FileFacts& file : facts) {
    if (!file.rows) {
      shop.observer.Log(
          "These files do not record how many rows they have, so the copy is compared with what the engine shows");
      return absl::OkStatus();
    }
    stored += *file.rows;
  }
  int64_t visible = RowsOf(seen);
  if (plan.before && !plan.before->masked.empty()) {
    Selection unmasked = OutgoingRows(layout, plan);
    if (unmasked.month) unmasked.month->masked.clear();
    ABSL_ASSIGN_OR_RETURN(const Tallies all, shop.warehouse.Count(layout, unmasked, {}));
    visible = RowsOf(all);
  }
  if (visible == stored) return absl::OkStatus();
  return Mismatch(absl::StrCat("the files hold ", stored, " rows, but the engine shows ", visible, " of them to ",
                               shop.user,
                               ". Run the job as a user without row filters, on partitions without subfolders"));
}

// The same for some hours of a generation, whose files hold others too. The manifest was checked against such files.
absl::Status CheckManifest(const Layout& layout, const MovePlan& plan, Tallies seen) {
  Tallies recorded = plan.manifest_before.partitions;
  std::erase_if(recorded, [&plan](const auto& entry) { return !plan.chosen.contains(entry.first); });
  for (Tallies* tallies : {&recorded, &seen}) {
    for (auto& [partition, tally] : *tallies) {
      if (plan.manifest_before.columns != ChecksumColumns(layout)) tally.checksum.clear();
    }
  }
  const std::string difference = FirstDifference(layout.partition_columns, recorded, seen);
  return difference.empty() ? absl::OkStatus()
                            : Mismatch("against what was merged, as this user sees it, " + difference);
}

absl::Status CheckCodec(const Workshop& shop, const Layout& layout, const TableInfo& table, const MovePlan& plan) {
  if (!plan.stage || !plan.after || plan.after->table != layout.policy.archive_table) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(const TableInfo archive, shop.warehouse.Describe(plan.after->table));
  ABSL_ASSIGN_OR_RETURN(const std::vector<FileFacts> facts,
                        FactsOf(shop, plan.incoming, archive.format == FileFormat::kText));
  for (const FileFacts& file : facts) {
    if (file.codec.empty() || file.codec == layout.policy.archive_codec || table.format == FileFormat::kOther) continue;
    return Mismatch(
        absl::StrCat("the engine compressed the archive with ", file.codec, ", not ", layout.policy.archive_codec));
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<Column> ChecksumColumns(const Layout& layout) {
  std::vector<Column> columns = layout.data_columns;
  for (Column& column : columns) {
    if (column.type == "binary") column.type = "hex";
  }
  return columns;
}

absl::StatusOr<Tallies> VerifyMove(const Workshop& shop, const Layout& layout, const TableInfo& table,
                                   const MovePlan& plan) {
  ABSL_ASSIGN_OR_RETURN(const Tallies expected,
                        shop.warehouse.Count(layout, OutgoingRows(layout, plan), ChecksumColumns(layout)));
  ABSL_ASSIGN_OR_RETURN(Tallies found,
                        shop.warehouse.Count(layout, IncomingRows(layout, plan), ChecksumColumns(layout)));
  if (const std::string difference = FirstDifference(layout.partition_columns, expected, found); !difference.empty()) {
    return Mismatch("in the copy, " + difference);
  }
  for (const auto& [partition, tally] : found) {
    if (layout.time.MonthOf(partition) == plan.month) continue;
    return Mismatch(absl::StrCat("the month has rows of ", PartitionName(layout.partition_columns, partition)));
  }
  ABSL_RETURN_IF_ERROR(plan.only_masks ? CheckManifest(layout, plan, expected)
                                       : CheckFooters(shop, layout, table, plan, expected));
  ABSL_RETURN_IF_ERROR(CheckCodec(shop, layout, table, plan));
  return found;
}

absl::StatusOr<std::set<std::string>> FindChangedHours(const Workshop& shop, const Layout& layout,
                                                       const TableInfo& table, const MovePlan& plan) {
  const std::set<std::string> hours = HoursOf(plan.outgoing, layout.time);
  ABSL_ASSIGN_OR_RETURN(const std::vector<Partition> listed, shop.warehouse.ListPartitions(table));
  std::set<Partition> unplanned(listed.begin(), listed.end());
  std::set<std::string> changed;
  for (const Piece& piece : plan.outgoing) {
    ABSL_ASSIGN_OR_RETURN(Storage* const storage, StorageOfWork(shop, piece.aside));
    ABSL_ASSIGN_OR_RETURN(std::vector<FileStatus> now, ListFiles(*storage, piece.location));
    std::vector<FileStatus> then = piece.files;
    for (auto* files : {&now, &then}) std::erase_if(*files, [](const FileStatus& file) { return !IsDataFile(file); });
    if (!piece.is_hour && now != then) return Mismatch(absl::StrCat("somebody has written to ", piece.location));
    if (piece.is_hour && (unplanned.erase(piece.partition) == 0 || now != then))
      changed.insert(layout.time.OriginalOf(piece.partition));
  }
  for (const Partition& partition : unplanned) {
    if (const std::string hour = layout.time.OriginalOf(partition); hours.contains(hour)) changed.insert(hour);
  }
  return changed;
}

absl::Status CheckTimeColumn(const Workshop& shop, const Layout& layout, const std::set<std::string>& hours) {
  ABSL_ASSIGN_OR_RETURN(const std::optional<std::string> stray, shop.warehouse.FindStrayTime(layout, {.hours = hours}));
  if (!stray) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("the partitions do not follow the time_column ",
                                                    layout.policy.time_column, ": ", *stray,
                                                    ". Check timezone, or raise time_skew"));
}

std::string FirstDifference(const std::vector<Column>& columns, const Tallies& expected, const Tallies& found) {
  const auto tally_in = [](const Tallies& tallies, const Partition& partition) {
    const auto entry = tallies.find(partition);
    return entry == tallies.end() || entry->second.rows == 0 ? Tally() : entry->second;
  };
  for (const Tallies* side : {&expected, &found}) {
    for (const auto& [partition, ignored] : *side) {
      const Tally wanted = tally_in(expected, partition);
      const Tally got = tally_in(found, partition);
      if (wanted == got) continue;
      return absl::StrCat(PartitionName(columns, partition), " has ", got.rows, " rows",
                          wanted.rows == got.rows ? " with another checksum" : absl::StrCat(", not ", wanted.rows));
    }
  }
  return "";
}

}  // namespace seam
