#include "lifecycle/storage/storage.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace seam {
namespace {

// _a=1 is a partition's directory, not a hidden one.
bool IsHidden(std::string_view name) {
  return name.starts_with('.') || (name.starts_with('_') && !absl::StrContains(name, '='));
}

absl::Status AddFiles(Storage& storage, const Location& directory, const std::string& prefix,
                      std::vector<FileStatus>& files) {
  ABSL_ASSIGN_OR_RETURN(std::vector<FileStatus> entries, storage.List(directory));
  for (FileStatus& entry : entries) {
    if (entry.type != FileStatus::Type::kDirectory) {
      entry.name.insert(0, prefix);
      files.push_back(std::move(entry));
    } else if (!IsHidden(entry.name)) {
      ABSL_RETURN_IF_ERROR(AddFiles(storage, directory / entry.name, absl::StrCat(prefix, entry.name, "/"), files));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Location> Storage::Trash(const Location& path) {
  return absl::UnimplementedError(absl::StrCat(path, " is on a file system without a trash"));
}

bool IsDataFile(const FileStatus& file) {
  const std::string_view name = std::string_view(file.name).substr(file.name.rfind('/') + 1);
  return !name.starts_with('.') && !name.starts_with('_') && !name.ends_with("._COPYING_");
}

Volume VolumeOf(const std::vector<FileStatus>& files) {
  Volume volume;
  for (const FileStatus& file : files) {
    if (IsDataFile(file)) volume = {volume.files + 1, volume.bytes + file.size};
  }
  return volume;
}

absl::StatusOr<std::vector<FileStatus>> ListFiles(Storage& storage, const Location& directory) {
  std::vector<FileStatus> files;
  ABSL_RETURN_IF_ERROR(AddFiles(storage, directory, "", files));
  std::ranges::sort(files, {}, &FileStatus::name);
  return files;
}

absl::Status RemoveEmptyUpTo(Storage& storage, Location directory, const Location& root) {
  for (; root.Contains(directory) && !directory.Contains(root); directory = directory.Parent()) {
    ABSL_ASSIGN_OR_RETURN(const bool removed, storage.RemoveIfEmpty(directory));
    if (!removed) break;
  }
  return absl::OkStatus();
}

}  // namespace seam
