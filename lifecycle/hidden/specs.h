// From partition fields as they were written to a spec, and from that to a layout.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "catalog/layout.h"
#include "catalog/partitioning.h"
#include "catalog/table.h"
#include "lifecycle/jobs/workshop.h"

namespace seam {

// `columns` are those that users see. With `is_added`, it is named as Iceberg names a field of ALTER TABLE.
absl::StatusOr<Field> ResolveField(const WrittenField& written, const std::vector<Column>& columns, bool is_added);

// Fails if two fields are alike, or if a column that one needs has the name of another.
absl::Status CheckSpec(const Spec& spec, const std::vector<Column>& columns);

// For a table that is not enrolled yet, and is stored as `spec` says. A later member takes the settings of its root.
absl::StatusOr<Layout> NewLayout(const Workshop& shop, const TableInfo& table, Spec spec, Settings settings = {});

// Whether a policy key is about the root's own tiers, and so does not pass to later members.
bool IsKeyOfRoot(std::string_view key);

}  // namespace seam
