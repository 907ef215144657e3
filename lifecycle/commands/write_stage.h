// A scratch table, made like an enrolled one, that takes the rows of an INSERT in its place. The engine resolves and
// casts the columns as it would there, and the scratch table then tells which partitions the INSERT writes.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "grammar/ast.h"
#include "lifecycle/jobs/caller.h"
#include "lifecycle/jobs/workshop.h"

namespace seam {

class WriteStage {
 public:
  // The journal knows the table from before it exists, so it goes even if seam dies.
  static absl::StatusOr<std::unique_ptr<WriteStage>> Create(const Workshop& shop, const Insert& insert,
                                                            const TableName& like, Caller& caller);
  WriteStage(const WriteStage&) = delete;
  WriteStage& operator=(const WriteStage&) = delete;
  ~WriteStage();

  const TableName& name() const { return job_.table; }

  struct Contents {
    std::set<Partition> partitions;
    // The INSERT also removes the partitions that it does not write, as far as they have its static values.
    bool clears_others = false;
  };
  // Once the INSERT has run.
  absl::StatusOr<Contents> Look() const;

  // The same INSERT into `target`, with the rows from here. With `dry`, one that needs the same rights and does
  // nothing.
  std::string InsertSql(const TableName& target, bool dry) const;

  // If `work` fails, or seam dies during it, the table stays, and the journal says so.
  absl::Status KeepUnlessDone(absl::FunctionRef<absl::Status()> work);

 private:
  WriteStage(const Workshop& shop, const Insert& insert, Caller& caller, Job job);
  absl::Status PlantDecoy();

  const Workshop& shop_;
  const Insert& insert_;
  Caller& caller_;
  Job job_;
  TableLocks::Ticket in_use_;  // Keeps the scheduler from taking the job for an abandoned one.
  TableInfo table_;
  std::optional<Partition> decoy_;
};

}  // namespace seam
