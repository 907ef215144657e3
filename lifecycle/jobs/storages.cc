#include "lifecycle/jobs/storages.h"

#include <map>

#include "absl/random/random.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_format.h"

namespace seam {
namespace {

class ConfiguredStorages : public Storages {
 public:
  ConfiguredStorages(const StorageConfig& config, Warehouse& warehouse, std::string user)
      : config_(config), warehouse_(warehouse), user_(std::move(user)) {}

  absl::StatusOr<Storage*> For(const Location& location, const Location& root) override {
    if (location.is_local()) {
      // Mounts differ from folder to folder, so a location outside the table is tried for itself.
      ABSL_ASSIGN_OR_RETURN(const bool shared, IsShared(root.Contains(location) ? root : location.Parent()));
      return shared ? local_.get() : nullptr;
    }
    for (const WebHdfsConfig& cluster : config_.webhdfs) {
      if (Location(cluster.file_system).file_system() != location.file_system()) continue;
      std::unique_ptr<Storage>& storage = remote_[location.file_system()];
      if (!storage) storage = OpenWebHdfs(cluster, user_);
      return storage.get();
    }
    return nullptr;
  }

  absl::StatusOr<Storage*> ForLooking(const Location& location) override {
    if (!location.is_local()) return For(location, location);
    const bool is_here =
        config_.local_disk != StorageConfig::LocalDisk::kSeparate && local_->Stat(location).value_or(std::nullopt);
    return is_here ? local_.get() : nullptr;
  }

 private:
  absl::StatusOr<bool> IsShared(const Location& directory) {
    using LocalDisk = StorageConfig::LocalDisk;
    if (config_.local_disk != LocalDisk::kDetect) return config_.local_disk == LocalDisk::kShared;
    if (!shared_.contains(directory)) {
      ABSL_ASSIGN_OR_RETURN(const bool shared, Probe(directory));
      shared_[directory] = shared;
    }
    return shared_[directory];
  }

  // A folder of the same name may be another machine's, or a copy. Only a fresh secret tells.
  absl::StatusOr<bool> Probe(const Location& directory) {
    if (!local_->Stat(directory).value_or(std::nullopt)) return false;
    const std::string secret = absl::StrFormat("probe%016x", absl::Uniform<uint64_t>(absl::BitGen()));
    const Location hidden = directory / ("_seam_" + secret);
    const Location folder = hidden / "folder";
    absl::StatusOr<bool> seen = false;
    if (local_->MakeDirectories(folder).ok() && local_->WriteFile(folder / "file", secret + "\n").ok()) {
      seen = warehouse_.SeesText(folder, secret);
    }
    local_->Delete(hidden).IgnoreError();
    return seen;
  }

  const StorageConfig& config_;
  Warehouse& warehouse_;
  const std::string user_;
  const std::unique_ptr<Storage> local_ = OpenLocalStorage();
  std::map<Location, bool> shared_;
  std::map<std::string, std::unique_ptr<Storage>> remote_;
};

}  // namespace

std::unique_ptr<Storages> OpenStorages(const StorageConfig& config, Warehouse& warehouse, std::string user) {
  return std::make_unique<ConfiguredStorages>(config, warehouse, std::move(user));
}

}  // namespace seam
