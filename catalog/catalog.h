// The layouts of all enrolled tables, and the journal of the jobs that change them. Thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "catalog/layout.h"
#include "catalog/manifest.h"
#include "catalog/snapshot.h"
#include "catalog/store.h"

namespace seam {

// What one commit does to one table.
struct Change {
  TableName table;
  std::optional<Layout> layout;  // Its version is set by the commit.
  bool unenrol = false;
  std::optional<TableName> renamed_from;               // The layout and the manifests under that name go.
  std::map<Month, std::optional<Manifest>> manifests;  // Unset deletes.
  std::vector<Write> journal;
};

class Catalog {
 public:
  static absl::StatusOr<std::unique_ptr<Catalog>> Open(std::unique_ptr<Store> store);

  std::shared_ptr<const Snapshot> snapshot() const;

  // All of the change is durable and visible when this returns, or none of it. Returns the new version. The caller must
  // be the only one to change this table.
  absl::StatusOr<int64_t> Commit(Change change);

  // Empty if there is none.
  absl::StatusOr<Manifest> ManifestOf(const TableName& table, Month month) const;
  absl::StatusOr<std::vector<Record>> ReadJournal(Collection collection, std::string_view prefix) const;

 private:
  Catalog(std::unique_ptr<Store> store, int64_t version, Snapshot::Layouts layouts);

  const std::unique_ptr<Store> store_;
  std::mutex commit_mutex_;
  int64_t version_;  // Guarded by commit_mutex_.
  mutable std::mutex snapshot_mutex_;
  std::shared_ptr<const Snapshot> snapshot_;  // Guarded by snapshot_mutex_.
};

}  // namespace seam
