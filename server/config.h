// What `seam serve` is told, by flags and by seam.toml. docs/configuration.md describes each key.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "lifecycle/jobs/storages.h"
#include "lifecycle/jobs/workshop.h"
#include "lifecycle/scheduler.h"
#include "rewriter/dialect.h"
#include "wire/address.h"
#include "wire/engine.h"

namespace seam {

// Who background jobs run as.
struct JobIdentity {
  std::string user;  // Empty for the policy's author, or whoever started the job.
  std::string password = "seam";
  bool impersonate = false;  // Sign in as `user`, and have the engine act as the author.
  std::optional<Address> engine;
};

struct Config {
  Address listen{"127.0.0.1", 10000};
  std::optional<Address> engine;
  std::string state_dir;
  Transport engine_transport = Transport::kDetect;
  const Dialect* dialect = nullptr;  // Null to ask the engine.
  size_t max_message_size = size_t{100} << 20;
  JobConfig jobs;
  SchedulerConfig scheduler;
  JobIdentity identity;
  StorageConfig storage;
};

// Sets one key, such as "listen" or "scheduler.max_jobs", from its text. An error says what would be valid.
absl::Status SetConfigKey(Config& config, std::string_view key, std::string_view value);
// The same for a key of one [[storage.webhdfs]] table. Each of its urls is set in turn.
absl::Status SetWebHdfsKey(WebHdfsConfig& config, std::string_view key, std::string_view value);

// An error starts with the file and the line.
absl::Status LoadConfigFile(Config& config, const std::string& path);

using PolicySettings = std::map<TableName, Settings>;

// TOML with a heading such as ["sales.ev"] over each table's policy keys.
absl::StatusOr<PolicySettings> ParsePolicyFile(const std::string& path, std::string_view text);

}  // namespace seam
