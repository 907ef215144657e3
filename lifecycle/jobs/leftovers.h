// Partitions that were dropped without their files. An INSERT INTO one of them would bring the old rows back beside the
// new ones, so seam remembers them. Thread-safe; one table is changed under its lock.
#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "absl/status/statusor.h"
#include "catalog/catalog.h"
#include "catalog/words.h"
#include "lifecycle/engine/warehouse.h"

namespace seam {

class Leftovers {
 public:
  static absl::StatusOr<std::unique_ptr<Leftovers>> Open(Catalog& catalog);

  // Whether a statement with these words may insert into a table that has leftovers.
  bool MayConcern(const WordSet& words) const;
  bool Has(const TableName& table) const;

  absl::StatusOr<Locations> Of(const TableName& table) const;
  absl::Status Replace(const TableName& table, Locations leftovers);

 private:
  explicit Leftovers(Catalog& catalog) : catalog_(catalog) {}

  Catalog& catalog_;
  mutable std::mutex mutex_;
  std::set<TableName> tables_;
};

}  // namespace seam
