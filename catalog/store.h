// Durable storage for the catalog: text records in a few collections, changed by atomic commits.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace seam {

enum class Collection : uint8_t {
  kLayouts,    // By table.
  kManifests,  // By table and month.
  kJobs,       // The journal, by job.
  kPlans,      // What an unfinished or restorable job works on, by job.
  kLeftovers,  // Partitions that were dropped without their files, by table.
};

struct Record {
  std::string key;
  std::string value;
};

struct Write {
  Collection collection;
  std::string key;
  std::optional<std::string> value;  // Unset deletes the record.
};

// Implementations are thread-safe.
class Store {
 public:
  virtual ~Store() = default;

  // Counts commits.
  virtual absl::StatusOr<int64_t> Version() = 0;
  // The records whose keys start with `prefix`, ordered by key.
  virtual absl::StatusOr<std::vector<Record>> List(Collection collection, std::string_view prefix) = 0;
  // Applies all writes durably, or none, and raises the version by one. Aborted unless the version was `expected`.
  virtual absl::Status Commit(int64_t expected, const std::vector<Write>& writes) = 0;
};

// Opens or creates catalog.db in `directory`, and keeps other processes out of it. Refuses a newer format untouched.
absl::StatusOr<std::unique_ptr<Store>> OpenSqliteStore(const std::filesystem::path& directory);

}  // namespace seam
