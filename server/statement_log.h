// What became of the latest statements that concerned seam. Others are not kept: they may hold secrets. Thread-safe.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "rewriter/plan.h"

namespace seam {

enum class Action : uint8_t { kRelay, kRewrite, kCommand, kRefuse };

std::string_view NameOf(Action action);

struct Verdict {
  static Verdict Of(const absl::StatusOr<Plan>& plan);
  static Verdict Of(const Plan& plan);
  bool IsRoutine() const { return action == Action::kRelay && tables.empty(); }

  Action action = Action::kRelay;
  std::set<TableName> tables;  // The enrolled ones, or a command's.
  std::string rewritten;
  std::string reason;  // For a refusal.
};

struct LoggedVerdict {
  Verdict verdict;
  std::string user;
  std::string original;
  absl::Duration added;
  absl::Time time;
  int64_t id = 0;
};

class StatementLog {
 public:
  static constexpr size_t kLongestText = size_t{64} << 10;

  explicit StatementLog(size_t most) : most_(most) {}

  // Returns its id.
  int64_t Add(Verdict verdict, std::string user, std::string_view sql, absl::Duration added);
  // Newest first.
  std::vector<LoggedVerdict> Recent() const;

 private:
  const size_t most_;
  mutable std::mutex mutex_;
  std::deque<LoggedVerdict> entries_;
  int64_t last_id_ = 0;
};

}  // namespace seam
