// Layouts and manifests as text, for the catalog's store and for a table's own properties.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "catalog/layout.h"
#include "catalog/manifest.h"

namespace seam {

// Format 2 adds hidden partitioning. A layout without it is still written as format 1.
inline constexpr int kLayoutFormat = 2;

absl::StatusOr<std::string> EncodeLayout(const Layout& layout);
// Refuses a newer format.
absl::StatusOr<Layout> DecodeLayout(std::string_view text);

absl::StatusOr<std::string> EncodeManifest(const Manifest& manifest);
absl::StatusOr<Manifest> DecodeManifest(std::string_view text);

}  // namespace seam
