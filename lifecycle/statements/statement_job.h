// Journals a user's statement that changes several stored tables. The journal knows it from before its first change, so
// it is finished or undone, whatever becomes of its client, its reply or seam.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "lifecycle/jobs/job_context.h"
#include "lifecycle/jobs/journal.h"
#include "lifecycle/storage/location.h"
#include "wire/result_set.h"

namespace seam {

// Describes what the statement takes from one stored table.
struct AffectedTable {
  TableName table;
  Location root;
  std::set<Partition> own;
  std::set<Partition> merged;
  // Lists each folder's files as they were when the job began. It is unset if seam cannot reach them all.
  std::optional<std::map<Location, std::vector<FileStatus>>> files;
  std::string sql;  // Has the engine empty it. There is none where only some of its partitions go.
};

struct StatementPlan {
  std::vector<AffectedTable> shares;
  TableName other;  // Holds the new name, or the scratch table that has an overwrite's rows.
  bool purge = false;
  // The rest is for an overwrite. Both queries give the columns that `append` takes.
  TableName target;
  std::set<Partition> written;
  std::vector<std::string> settings;
  std::string append;        // Holds an INSERT INTO the target, up to its query.
  std::string new_rows;      // This query reads the scratch table.
  std::string present_rows;  // This query reads the target's own rows that have the values of the PARTITION clause.
};

absl::StatusOr<AffectedTable> RecordAffectedTable(const JobContext& context, const TableInfo& table,
                                                  std::set<Partition> own);
// Returns whether the table had data files, and has them all still.
absl::StatusOr<bool> IsUntouched(const JobContext& context, const AffectedTable& share);
// Deletes the recorded files that are still there, and no others.
absl::Status DeleteRecordedFiles(const JobContext& context, const Job& job, const AffectedTable& share);

absl::StatusOr<Job> BeginStatement(const JobContext& context, const TableName& table, Job::Kind kind,
                                   std::string subject, const StatementPlan& plan);
// Takes an open job back to its first step, with another plan.
absl::Status RestartStatement(const JobContext& context, Job& job, const StatementPlan& plan);
absl::StatusOr<StatementPlan> LoadStatementPlan(const Journal& journal, const Job& job);
absl::Status EndStatement(const JobContext& context, Job& job, bool has_run);
// Notes why the job stays open, and returns the error for the user.
absl::Status LeaveStatementOpen(const JobContext& context, Job& job, const absl::Status& cause);

// Runs the user's statement in the job's session, which can be closed on a call whose outcome is not known.
absl::StatusOr<ResultSet> RunForUser(const JobContext& context, std::string_view sql);

// Takes the locks of the table's later members. The caller holds the table's own.
absl::StatusOr<std::vector<std::unique_ptr<TableLocks::Ticket>>> LockMembers(const JobContext& context,
                                                                             const TableName& root);

}  // namespace seam
