#include "server/config.h"

#include <algorithm>
#include <array>
#include <fstream>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "catalog/keys.h"
#include "catalog/policy.h"
#include "server/text_file.h"

namespace seam {
namespace {

using Text = std::string_view;

template <typename Field>
absl::Status Choose(Field& field, Text value, std::initializer_list<std::pair<Text, Field>> choices) {
  for (const auto& [name, meaning] : choices) {
    if (value != name) continue;
    field = meaning;
    return absl::OkStatus();
  }
  return Expected("one of " +
                  absl::StrJoin(choices, ", ", [](std::string* out, const auto& choice) { *out += choice.first; }));
}

absl::Status SetFlag(bool& field, Text value) { return Choose(field, value, {{"true", true}, {"false", false}}); }

absl::Status SetText(std::string& field, Text value) {
  field = value;
  return value.empty() ? Expected("some text") : absl::OkStatus();
}

absl::Status SetCount(int& field, Text value, int least, int most) {
  const bool valid = absl::SimpleAtoi(value, &field) && field >= least && field <= most;
  return valid ? absl::OkStatus() : Expected(absl::StrCat("a number from ", least, " to ", most));
}

absl::Status SetDuration(absl::Duration& field, Text value) {
  const absl::StatusOr<Age> age = Age::Parse(value);
  if (!age.ok() || age->months > 0) return Expected("seconds, minutes, hours or days, such as \"10 minutes\"");
  field = age->duration;
  return absl::OkStatus();
}

absl::Status SetPassword(Config& config, Text path) {
  const std::string text = ReadTextFile(std::string(path)).value_or("");
  if (text.empty()) return Expected("a readable file with the password on its first line");
  config.identity.password = text.substr(0, text.find('\n'));
  return absl::OkStatus();
}

absl::Status SetMessageSize(Config& config, Text value) {
  ABSL_ASSIGN_OR_RETURN(const int64_t bytes, ParseByteSize(value));
  config.max_message_size = static_cast<size_t>(bytes);
  return bytes >= 4096 && bytes <= int64_t{1} << 30 ? absl::OkStatus() : Expected("a size from 4KB to 1GB");
}

absl::Status SetWindowZone(Config& config, Text value) {
  return absl::LoadTimeZone(value, &config.scheduler.window.zone) ? absl::OkStatus()
                                                                  : Expected("a zone such as Europe/Paris");
}

template <typename Target>
struct Key {
  Text name;
  absl::Status (*set)(Target& target, Text value);
};

using LocalDisk = StorageConfig::LocalDisk;

constexpr auto kKeys = std::to_array<Key<Config>>({
    {"listen", [](Config& c, Text v) { return Set(c.listen, Address::Parse(v)); }},
    {"engine", [](Config& c, Text v) { return Set(c.engine, Address::Parse(v)); }},
    {"state_dir", [](Config& c, Text v) { return SetText(c.state_dir, v); }},
    {"engine_transport",
     [](Config& c, Text v) {
       return Choose(c.engine_transport, v,
                     {{"auto", Transport::kDetect}, {"sasl", Transport::kSasl}, {"nosasl", Transport::kNoSasl}});
     }},
    {"dialect",
     [](Config& c, Text v) {
       return Choose(
           c.dialect, v,
           {{"auto", nullptr}, {"spark", &SparkDialect()}, {"hive", &HiveDialect()}, {"impala", &ImpalaDialect()}});
     }},
    {"max_message_size", SetMessageSize},
    {"drop_default",
     [](Config& c, Text v) { return Choose(c.jobs.engine_decides_drops, v, {{"keep", false}, {"engine", true}}); }},
    {"drop_guard",
     [](Config& c, Text v) { return Choose(c.jobs.guard_all_databases, v, {{"all", true}, {"database", false}}); }},
    {"recheck_enrolled", [](Config& c, Text v) { return SetDuration(c.jobs.recheck_enrolled, v); }},
    {"recheck_tables", [](Config& c, Text v) { return SetDuration(c.jobs.recheck_tables, v); }},
    {"cleanup_wait", [](Config& c, Text v) { return SetDuration(c.jobs.cleanup_wait, v); }},
    {"idle_cursor_timeout", [](Config& c, Text v) { return SetDuration(c.jobs.idle_cursor_timeout, v); }},
    {"scheduler.enabled", [](Config& c, Text v) { return SetFlag(c.scheduler.enabled, v); }},
    {"scheduler.max_jobs", [](Config& c, Text v) { return SetCount(c.scheduler.max_jobs, v, 1, 64); }},
    {"scheduler.interval", [](Config& c, Text v) { return SetDuration(c.scheduler.interval, v); }},
    {"scheduler.first_retry", [](Config& c, Text v) { return SetDuration(c.scheduler.first_retry, v); }},
    {"scheduler.window",
     [](Config& c, Text v) { return Set(c.scheduler.window, TimeWindow::Parse(v, c.scheduler.window.zone)); }},
    {"scheduler.timezone", SetWindowZone},
    {"scheduler.engine", [](Config& c, Text v) { return Set(c.identity.engine, Address::Parse(v)); }},
    {"scheduler.user", [](Config& c, Text v) { return SetText(c.identity.user, v); }},
    {"scheduler.password_file", SetPassword},
    {"scheduler.impersonate", [](Config& c, Text v) { return SetFlag(c.identity.impersonate, v); }},
    {"storage.local_disk",
     [](Config& c, Text v) {
       return Choose(
           c.storage.local_disk, v,
           {{"auto", LocalDisk::kDetect}, {"shared", LocalDisk::kShared}, {"separate", LocalDisk::kSeparate}});
     }},
});

constexpr auto kWebHdfsKeys = std::to_array<Key<WebHdfsConfig>>({
    {"file_system",
     [](WebHdfsConfig& c, Text v) {
       c.file_system = v;
       return Location(v).is_local() || Location(v).path() != "/"
                  ? Expected("the start of its locations, such as hdfs://nameservice")
                  : absl::OkStatus();
     }},
    {"urls",
     [](WebHdfsConfig& c, Text v) {
       c.urls.emplace_back(v);
       return v.starts_with("http://") || v.starts_with("https://") ? absl::OkStatus()
                                                                    : Expected("http://HOST:PORT or https://HOST:PORT");
     }},
    {"user", [](WebHdfsConfig& c, Text v) { return SetText(c.user, v); }},
    {"ca_file",
     [](WebHdfsConfig& c, Text v) {
       c.ca_file = v;
       return std::ifstream(c.ca_file) ? absl::OkStatus() : Expected("a readable file");
     }},
    {"retries", [](WebHdfsConfig& c, Text v) { return SetCount(c.retries, v, 0, 12); }},
});

template <typename Target, size_t kCount>
absl::Status SetKey(const std::array<Key<Target>, kCount>& keys, Target& target, Text name, Text value) {
  const auto key = std::ranges::find(keys, name, &Key<Target>::name);
  if (key == keys.end()) {
    const auto add_name = [](std::string* out, const Key<Target>& known) { *out += known.name; };
    return absl::InvalidArgumentError(
        absl::StrCat("unknown key '", name, "'; the keys are ", absl::StrJoin(keys, ", ", add_name)));
  }
  const absl::Status set = key->set(target, absl::StripAsciiWhitespace(value));
  return set.ok() ? set : absl::InvalidArgumentError(absl::StrCat(name, " cannot be '", value, "': ", set.message()));
}

}  // namespace

absl::Status SetConfigKey(Config& config, Text key, Text value) { return SetKey(kKeys, config, key, value); }

absl::Status SetWebHdfsKey(WebHdfsConfig& config, Text key, Text value) {
  return SetKey(kWebHdfsKeys, config, key, value);
}

}  // namespace seam
