// Layouts and partition lists as text, for the catalog's store and for a table's own properties.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "catalog/layout.h"

namespace seam {

inline constexpr int kLayoutFormat = 1;

absl::StatusOr<std::string> EncodeLayout(const Layout& layout);
// Refuses a newer format.
absl::StatusOr<Layout> DecodeLayout(std::string_view text);

absl::StatusOr<std::string> EncodePartitions(const std::set<Partition>& partitions);
absl::StatusOr<std::set<Partition>> DecodePartitions(std::string_view text);

}  // namespace seam
