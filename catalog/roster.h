// What replicas keep in PostgreSQL about one another: who is there, what each has claimed, and who has answered the
// latest roll call. A replica is a member for as long as its row exists. Every call is safe to repeat. Thread-safe.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "catalog/postgres.h"
#include "catalog/table.h"

namespace seam {

// The state at one moment, as far as it is not the asker's own.
struct News {
  int64_t version = 0;  // The catalog's.
  int64_t roll = 0;
  bool wants_pins = false;
  bool has_expired_member = false;
  std::set<TableName> locked;
  std::set<TableName> held;
  std::set<TableName> held_by_nobody;  // Their holders were evicted.
  std::set<TableName> changed;
};

class Roster {
 public:
  enum class Claim : uint8_t { kLock, kHold };

  explicit Roster(std::string url) : server_(std::move(url)) {}

  // Returns the new member's number.
  absl::StatusOr<int64_t> Join(absl::Duration lease);
  // False if the lease has run out.
  absl::StatusOr<bool> Renew(int64_t member, absl::Duration lease);
  // Removes this member, unless it is 0, and all whose leases have run out.
  absl::Status Evict(int64_t member);

  // False if another member has it.
  absl::StatusOr<bool> Take(int64_t member, Claim claim, const TableName& table);
  // An evicted member's hold on the table goes too.
  absl::Status GiveUp(int64_t member, Claim claim, const TableName& table);

  // Returns the roll call's number.
  absl::StatusOr<int64_t> CallRoll(bool wants_pins, const std::optional<TableName>& changed);
  absl::StatusOr<News> NewsSince(int64_t member, int64_t roll);
  absl::Status Answer(int64_t member, int64_t roll, const std::optional<std::string>& pins);
  // The other members' latest reports of pins. Nothing until all have answered.
  absl::StatusOr<std::optional<std::vector<std::string>>> Answers(int64_t member, int64_t roll);

 private:
  Postgres server_;
};

}  // namespace seam
