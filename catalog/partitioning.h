// Hidden partitioning: partition columns whose values seam derives from other columns. docs/hidden-partitioning.md
// describes the transforms.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "catalog/table.h"

namespace seam {

enum class Transform : uint8_t {
  kNative,  // A partition column that the table had as a plain one. It is its own source, and shows.
  kIdentity,
  kYears,
  kMonths,
  kDays,
  kHours,
  kBucket,
  kTruncate,
  kVoid,
};

std::string_view NameOf(Transform transform);
// Takes singular spellings too.
std::optional<Transform> ParseTransform(std::string_view name);

// One partition column.
struct Field {
  // Fails, naming the type, if the transform does not take it. The field gets Iceberg's name; with `names_width`, the
  // one that Iceberg gives a field that is added later.
  static absl::StatusOr<Field> Create(Transform transform, int64_t width, const Column& source, bool names_width);

  Transform transform = Transform::kNative;
  int64_t width = 0;  // The number of buckets, or what is truncated to.
  Column source;
  std::string name;

  bool IsHidden() const { return transform != Transform::kNative; }
  Column PartitionColumn() const;
  // The column that holds the source's values. An identity field has taken the source's own name, and a folder's name
  // cannot hold every value.
  std::string StoredAs() const { return transform == Transform::kIdentity ? "seam_" + source.name : source.name; }
  // How its values spell a time, such as yyyy-MM-dd. Empty if they do not.
  std::string_view TimeFormat() const;
  // Whether the two partition rows alike, whatever their names.
  bool IsLike(const Field& other) const;
  // bucket(16, id)
  std::string ToString() const;

  friend bool operator==(const Field&, const Field&) = default;
};

// How one stored table is partitioned. It holds for every row in it, so a change takes another table.
struct Spec {
  std::vector<Field> fields;  // One for each partition column.
  std::string timezone = "UTC";

  const Field* FindByName(std::string_view name) const;
  // The identity or native field on that column.
  const Field* FindIdentity(std::string_view source) const;
  // The field with the shortest periods among those that can be merged, or null.
  const Field* FindTimeField() const;
  bool DependsOnZone() const;
  std::string StoredAs(const Column& source) const;
  std::string ToString() const;

  friend bool operator==(const Spec&, const Spec&) = default;
};

}  // namespace seam
