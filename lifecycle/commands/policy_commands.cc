#include "lifecycle/commands/policy_commands.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lifecycle/commands/enrolment.h"
#include "lifecycle/commands/month_commands.h"
#include "lifecycle/commands/open_jobs.h"
#include "lifecycle/months/adoption.h"
#include "lifecycle/months/inventory.h"
#include "lifecycle/months/marks.h"
#include "lifecycle/months/tiers.h"
#include "lifecycle/months/verification.h"

namespace seam {
namespace {

// What is logged becomes the result as well, since many clients never show the log.
class Notebook : public Observer {
 public:
  explicit Notebook(Observer& observer) : observer_(observer) {}

  void Log(std::string line) override {
    result_.rows.push_back({line});
    observer_.Log(std::move(line));
  }
  bool IsCancelled() const override { return observer_.IsCancelled(); }
  absl::Time Now() const override { return observer_.Now(); }
  void Pause() override { observer_.Pause(); }

  ResultSet Finish(std::string headline) {
    result_.rows.insert(result_.rows.begin(), {std::move(headline)});
    return std::move(result_);
  }

 private:
  Observer& observer_;
  ResultSet result_{{{"result"}}};
};

absl::Status CheckEnrollable(const TableInfo& table, const Snapshot& snapshot) {
  std::string problem;
  if (table.partition_columns.empty()) problem = "it is not partitioned";
  if (table.is_view) problem = "it is a view";
  if (table.is_bucketed) problem = "it is bucketed, and merging would break its buckets";
  if (table.is_transactional) problem = "it is transactional, so only Hive may move its files";
  if (table.has_own_metadata) problem = "its own table format manages its partitions";
  if (const Layout* owner = snapshot.FindOwner(table.name))
    problem = absl::StrCat("it holds the merged months of ", owner->name);
  return problem.empty() ? absl::OkStatus() : absl::FailedPreconditionError("cannot enrol it: " + problem);
}

// The catalog's layout counts only while the table bears seam's mark; the mark alone is enough for a catalog that lacks
// it.
absl::StatusOr<std::optional<Layout>> EarlierLayout(const Workshop& shop, const TableName& table, Change& change) {
  ABSL_ASSIGN_OR_RETURN(std::optional<Layout> mark, ReadMark(shop.warehouse, table));
  absl::StatusOr<Layout> known = shop.LayoutOf(table);
  if (mark && !known.ok())
    shop.observer.Log("The table was enrolled before; its layout was recovered from its properties");
  if (!known.ok()) return mark;
  if (mark) return *std::move(known);
  const auto is_elsewhere = [&table](const auto& entry) { return entry.second.table != table; };
  if (std::ranges::any_of(known->months, is_elsewhere)) {
    return absl::FailedPreconditionError(
        "it was made anew, or lost its seam.* properties, while other tables hold merged months of it. If those are no "
        "longer wanted, drop those tables at the engine, then run UNSET PARTITION POLICY");
  }
  shop.observer.Log("The table was made anew since it was enrolled, so its earlier policy no longer applies");
  for (const auto& [month, merged] : known->months) change.manifests[month] = std::nullopt;
  return std::nullopt;
}

absl::StatusOr<Settings> MergeSettings(const std::optional<Layout>& earlier, const Statement& statement) {
  Settings given;
  for (const auto& [key, value] : statement.settings) {
    if (!given.emplace(key, value).second) return absl::InvalidArgumentError(absl::StrCat(key, " is set twice"));
  }
  Settings kept = earlier ? earlier->policy.settings : Settings();
  if (given.contains("columns"))
    std::erase_if(kept, [](const auto& entry) { return entry.first == "column" || entry.first == "format"; });
  if (given.contains("column") || given.contains("format")) kept.erase("columns");
  given.merge(kept);
  return given;
}

absl::Status CheckFormat(const Workshop& shop, const Layout& layout, const std::vector<Partition>& partitions) {
  std::vector<Partition> odd = partitions;
  std::erase_if(odd, [&](const Partition& each) { return layout.time.HourOf(each) || layout.time.GenerationOf(each); });
  if (odd.empty()) return absl::OkStatus();
  std::string_view fitting;
  for (const std::string_view format : kTimeFormats) {
    const auto scheme = TimeScheme::Create(layout.partition_columns, layout.policy.time_columns, format);
    if (scheme.ok() && !HoursByMonth(*scheme, odd).empty()) fitting = format;
  }
  const std::string names = NameSome(layout.partition_columns, odd);
  if (!fitting.empty() && HoursByMonth(layout.time, partitions).empty()) {
    return absl::InvalidArgumentError(absl::StrCat("no partition has the format ", layout.time.format(), ": it has ",
                                                   names, ". Set format = '", fitting, "'"));
  }
  shop.observer.Log(
      absl::StrCat("Not in the format ", layout.time.format(), ", so always visible and never merged: ", names));
  return absl::OkStatus();
}

absl::Status CheckChangedKeys(const Workshop& shop, const Layout& layout, const std::vector<Partition>& partitions,
                              const Statement& statement) {
  const Policy& policy = layout.policy;
  const auto is_set = [&statement](std::string_view key) {
    return std::ranges::any_of(statement.settings, [key](const auto& setting) { return setting.first == key; });
  };
  if (!policy.time_column.empty() && (is_set("time_column") || is_set("time_skew") || is_set("timezone"))) {
    std::set<std::string> hours;
    for (const Partition& partition : partitions) {
      if (layout.time.HourOf(partition)) hours.insert(layout.time.OriginalOf(partition));
    }
    ABSL_RETURN_IF_ERROR(CheckTimeColumn(shop, layout, hours));
  }
  if (!policy.in_place) ABSL_RETURN_IF_ERROR(CheckTier(shop, layout, policy.companion_table));
  if (policy.archive_after || is_set("archive_table"))
    ABSL_RETURN_IF_ERROR(CheckTier(shop, layout, policy.archive_table));
  // The scheduler may run as somebody else.
  return policy.drop_after ? shop.warehouse.CheckMayDrop(layout) : absl::OkStatus();
}

absl::StatusOr<Layout> LayoutFor(const TableInfo& table, const std::vector<Partition>& partitions,
                                 const std::optional<Layout>& earlier, Settings settings) {
  ABSL_ASSIGN_OR_RETURN(Policy policy, Policy::Parse(table.name, settings));
  if (!settings.contains("layout")) {
    ABSL_ASSIGN_OR_RETURN(const Layout plain, Layout::Create(table, policy));
    const auto is_month = [&](const Partition& each) { return !plain.time.nested() && plain.time.GenerationOf(each); };
    settings["layout"] =
        plain.has_original_column || std::ranges::any_of(partitions, is_month) ? "in_place" : "companion";
    ABSL_ASSIGN_OR_RETURN(policy, Policy::Parse(table.name, std::move(settings)));
  }
  return earlier ? CarryOver(*earlier, table, std::move(policy)) : Layout::Create(table, std::move(policy));
}

// While a move is open, what looks like a month merged by hand may be its work.
absl::Status CheckOnlyTuning(const Layout& earlier, const Layout& layout) {
  const Policy& a = earlier.policy;
  const Policy& b = layout.policy;
  if (a.time_columns == b.time_columns && a.format == b.format && a.original_column == b.original_column &&
      a.in_place == b.in_place && a.time_column == b.time_column && a.timezone == b.timezone) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError("those keys cannot change while a job is open; see SHOW PARTITION JOBS");
}

// For a table that was dropped or made anew behind seam's back.
absl::StatusOr<bool> IsOrphaned(const Workshop& shop, const Layout& layout) {
  const absl::StatusOr<std::optional<Layout>> mark = ReadMark(shop.warehouse, layout.name);
  if (absl::IsNotFound(mark.status())) return true;
  ABSL_RETURN_IF_ERROR(mark.status());
  if (mark->has_value()) return false;
  for (const TableName& tier : layout.tier_tables) {
    if (!absl::IsNotFound(shop.warehouse.Describe(tier).status())) return false;
  }
  return true;
}

}  // namespace

absl::StatusOr<ResultSet> SetPolicy(const Workshop& outer, const Command& command) {
  ABSL_ASSIGN_OR_RETURN(const auto lock, outer.Lock(command.table));
  Notebook notebook(outer.observer);
  const Workshop shop{outer.site, outer.warehouse, outer.storages, notebook, outer.user};
  ABSL_ASSIGN_OR_RETURN(const TableInfo table, shop.warehouse.Describe(command.table));
  ABSL_RETURN_IF_ERROR(CheckEnrollable(table, *shop.site.catalog.snapshot()));
  ABSL_ASSIGN_OR_RETURN(const std::optional<Layout> former, FindFormerSelf(shop, table.name));
  if (former) {
    notebook.Log(
        absl::StrCat("The table was renamed from ", former->name, ", and takes its policy and its months along"));
    if (command.statement.dry_run) return notebook.Finish("Dry run; nothing was changed");
    ABSL_ASSIGN_OR_RETURN(const auto former_lock, shop.Lock(former->name));
    if (!shop.site.journal.OpenJobs(former->name).empty()) {
      return absl::FailedPreconditionError(
          absl::StrCat("a job is open on ", former->name, ". Give the table that name back until it is done"));
    }
    ABSL_RETURN_IF_ERROR(FollowRename(shop, *former, table.name));
  }
  Change change{.table = table.name};
  ABSL_ASSIGN_OR_RETURN(const std::optional<Layout> earlier, EarlierLayout(shop, table.name, change));
  ABSL_ASSIGN_OR_RETURN(Settings settings, MergeSettings(earlier, command.statement));
  ABSL_ASSIGN_OR_RETURN(const std::vector<Partition> partitions, shop.warehouse.ListPartitions(table));
  ABSL_ASSIGN_OR_RETURN(Layout layout, LayoutFor(table, partitions, earlier, std::move(settings)));
  layout.author = shop.user;
  ABSL_RETURN_IF_ERROR(CheckFormat(shop, layout, partitions));
  ABSL_RETURN_IF_ERROR(CheckChangedKeys(shop, layout, partitions, command.statement));
  if (earlier && !shop.site.journal.OpenJobs(table.name).empty()) {
    ABSL_RETURN_IF_ERROR(CheckOnlyTuning(*earlier, layout));
    layout.reserves_values |= earlier->reserves_values;
  } else {
    ABSL_RETURN_IF_ERROR(AdoptMonths(shop, partitions, layout, change.manifests));
  }
  ABSL_ASSIGN_OR_RETURN(layout.views, shop.warehouse.ViewsOver(layout.name, layout.AllView()));

  if (!layout.months.empty() && !layout.time.nested()) {
    const std::string month = layout.time.ReservedValues({layout.months.begin()->first}).front();
    notebook.Log(absl::StrCat("short_literals = '", layout.policy.short_literals_are_periods ? "period" : "text",
                              "': ", layout.time.columns().front().name, " <= '", month, "' ",
                              layout.policy.short_literals_are_periods
                                  ? "covers all of that month"
                                  : "leaves that month out, as on a never-merged table"));
  }
  for (const std::string& note : BypassNotes(layout)) notebook.Log(note);
  const std::string summary =
      absl::StrCat(table.name, ": ", absl::StrJoin(layout.policy.settings, ", ", absl::PairFormatter(" = ")));
  if (command.statement.dry_run)
    return notebook.Finish(absl::StrCat("Dry run; nothing was changed. Would enrol ", summary));

  ABSL_RETURN_IF_ERROR(shop.CheckCancelled());
  ABSL_RETURN_IF_ERROR(WriteMark(shop.warehouse, layout));
  ABSL_RETURN_IF_ERROR(AlignTiers(shop, layout));
  change.layout = std::move(layout);
  shop.site.traffic.NoteChange(table.name);
  ABSL_RETURN_IF_ERROR(shop.site.catalog.Commit(std::move(change)).status());
  // From the commit on, statements list the table's columns, so the original column can be added unseen.
  ABSL_RETURN_IF_ERROR(RefreshLayout(shop, table.name).status());
  if (const absl::Status announced = Announce(shop, table.name); !announced.ok()) {
    notebook.Log(
        absl::StrCat("Warning: the view for readers that bypass seam is not up to date: ", announced.message()));
  }
  return notebook.Finish(absl::StrCat(earlier ? "Updated " : "Enrolled ", summary));
}

absl::StatusOr<ResultSet> UnsetPolicy(const Workshop& shop, const Command& command) {
  const Statement& statement = command.statement;
  Notebook notebook(shop.observer);
  ABSL_ASSIGN_OR_RETURN(Layout layout, shop.LayoutOf(command.table));
  ABSL_ASSIGN_OR_RETURN(const bool orphaned, IsOrphaned(shop, layout));
  if (!orphaned && !layout.months.empty() && !statement.restore) {
    return absl::FailedPreconditionError(absl::StrCat(layout.months.size(),
                                                      " month(s) are merged, and would be misread without the policy. "
                                                      "UNSET PARTITION POLICY RESTORE splits them first"));
  }
  if (!orphaned) {
    std::vector<MoveRequest> splits;
    for (const auto& [month, merged] : layout.months) splits.push_back({Job::Kind::kSplit, month});
    ABSL_ASSIGN_OR_RETURN(const ResultSet moved,
                          RunMoves(shop, layout.name, splits, statement.dry_run, [] { return true; }));
    for (const ResultSet::Row& row : moved.rows)
      notebook.Log(absl::StrCat("Split ", row.front().value_or(""), ": ", row.back().value_or("")));
  }
  if (statement.dry_run)
    return notebook.Finish(absl::StrCat("Dry run; nothing was changed. Would remove the policy of ", layout.name));

  ABSL_ASSIGN_OR_RETURN(const auto lock, shop.Lock(command.table));
  if (!orphaned) ABSL_RETURN_IF_ERROR(FinishAllJobs(shop, layout.name));
  ABSL_ASSIGN_OR_RETURN(layout, shop.LayoutOf(command.table));
  for (const auto& [month, merged] : layout.months) {
    // A month whose hours are lost stays in the table as seam found it.
    if (orphaned || (statement.restore && merged.hours == HourSource::kLost && merged.table == layout.name)) continue;
    return absl::FailedPreconditionError(
        absl::StrCat("the month ", MonthName(month), " is still merged, in ", merged.table));
  }
  if (!orphaned) ABSL_RETURN_IF_ERROR(RemoveMark(shop.warehouse, layout.name));
  ABSL_RETURN_IF_ERROR(Unenrol(shop, layout));
  ABSL_RETURN_IF_ERROR(shop.warehouse.DropView(layout));
  if (layout.has_original_column && !orphaned)
    notebook.Log(absl::StrCat("The column ", layout.policy.original_column, " stays, and shows"));
  for (const TableName& tier : layout.tier_tables) {
    notebook.Log(
        absl::StrCat("The table ", tier, " stays. Drop it once what it holds, quarantine included, is not needed"));
  }
  return notebook.Finish(absl::StrCat("Removed the policy of ", layout.name));
}

}  // namespace seam
