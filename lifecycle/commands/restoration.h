// Brings a lost catalog back: from an export, or from the marks on the tables.
#pragma once

#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "lifecycle/jobs/workshop.h"

namespace seam {

// Changes nothing unless this release can read every record, and the catalog is empty.
absl::Status ImportCatalog(Site& site, std::vector<Write> records);

struct Recovery {
  TableName table;
  absl::StatusOr<std::string> outcome;
  size_t total = 0;  // How many tables there are to recover.
};

// Recovers each marked table that the catalog lacks or is behind, in one database or, if it is empty, in all. One that
// fails stays refused, and the others go on.
absl::Status RebuildCatalog(const Workshop& shop, std::string_view database, bool dry_run,
                            absl::FunctionRef<void(const Recovery&)> report);

}  // namespace seam
