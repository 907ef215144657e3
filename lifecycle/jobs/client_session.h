// Stands for the client's own session, with its temporary views, variables and settings.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "rewriter/analysis/planning_context.h"
#include "rewriter/statements/plan.h"
#include "wire/result_set.h"

namespace seam {

class ClientSession {
 public:
  virtual ~ClientSession() = default;

  // Plans the statement anew, under `replan`, and waits for it. The engine's errors reach the client as they are.
  virtual absl::StatusOr<ResultSet> Run(const std::string& sql, const ReplanOptions& replan) = 0;
  absl::StatusOr<ResultSet> RunVerbatim(const std::string& sql) { return Run(sql, {.verbatim = true}); }

  // Runs the command's statement on another table. If `spec` is given, it takes the place of what the PARTITION clause
  // holds.
  absl::StatusOr<ResultSet> RunOn(const TableName& table, const Command& command, const std::string& spec = "") {
    std::vector<Edit> edits = {{command.statement.target.span, NameOf(StoredName(table))}};
    if (!spec.empty()) edits.push_back({command.statement.partition_span, "(" + spec + ")"});
    return RunVerbatim(ApplyEdits(command.sql, std::move(edits)));
  }

  // Runs it on its own table, which under the view layout has another name at the engine.
  absl::StatusOr<ResultSet> RunOnTarget(const Command& command) {
    return StoredName(command.table) == command.table ? RunVerbatim(command.sql) : RunOn(command.table, command);
  }

  // See Snapshot::StoredName. Only statements that run verbatim take that name.
  virtual TableName StoredName(const TableName& table) const = 0;
  virtual const Dialect& dialect() const = 0;
  // Returns a table's name as this session must spell it.
  virtual std::string NameOf(const TableName& table) const = 0;
};

}  // namespace seam
