// An enrolled table's months, by how each is stored.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "lifecycle/jobs/workshop.h"

namespace seam {

// A month that is merged and has late hours makes two.
struct Period {
  enum class Tier : uint8_t { kHourly, kMonthly, kArchived };

  Month month;
  Tier tier = Tier::kHourly;
  TableName table;
  bool is_expiring = false;  // drop_after begins to take it within 30 days.
  int64_t partitions = 0;    // Logical ones.
  std::optional<Volume> volume;
  bool is_estimate = false;
};

// Oldest first, of the table and its later members.
absl::StatusOr<std::vector<Period>> TimelineOf(const Workshop& shop, const TableName& table);

}  // namespace seam
