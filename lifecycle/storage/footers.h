// What a data file says about itself, whatever an engine's filters let a user see of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "lifecycle/storage/storage.h"

namespace seam {

struct FileFacts {
  std::optional<int64_t> rows;  // Only Parquet and ORC record them.
  std::string codec;            // gzip, zstd, snappy, none or other. Empty for a file without rows.
};

// A text file tells only its codec, by its name. Other formats are told apart by their first bytes.
absl::StatusOr<FileFacts> ReadFileFacts(Storage& storage, const Location& file, int64_t size, bool is_text);

}  // namespace seam
