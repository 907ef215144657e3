// Judges statements without an engine, against tables as they would be once merged. For `seam scan` and for a shadow.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "rewriter/context.h"
#include "server/config.h"
#include "server/statement_log.h"

namespace seam {

// TOML, or the SET PARTITION POLICY statements themselves.
absl::StatusOr<PolicySettings> ReadPolicies(const std::string& path, const Dialect& dialect);

// The table under that policy with these months merged, or with one long ago if there are none.
absl::StatusOr<Layout> ImaginedLayout(TableInfo table, Policy policy, std::set<Month> months);

// One session. It follows USE, and knows the views that its own statements make.
class Replay {
 public:
  Replay(const Snapshot& snapshot, const Dialect& dialect, std::string database);
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;

  Verdict Judge(const std::string& sql);
  // The tables and views that the last statement read.
  const std::set<TableName>& reads() const { return reads_; }

 private:
  void Remember(const std::string& sql);

  Facts facts_;
  Context context_;
  std::set<TableName> reads_;
};

}  // namespace seam
