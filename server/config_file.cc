#include <cerrno>
#include <fstream>
#include <sstream>
#include <toml++/toml.h>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "server/config.h"

namespace seam {
namespace {

using Setter = absl::FunctionRef<absl::Status(std::string_view value)>;

absl::Status At(const toml::source_region& where, std::string_view problem) {
  return absl::InvalidArgumentError(absl::StrCat(where.begin.line, ": ", problem));
}

absl::Status SetScalar(const toml::node& node, std::string_view key, Setter set) {
  std::string text;
  if (const auto* string = node.as_string()) {
    text = string->get();
  } else if (const auto* integer = node.as_integer()) {
    text = absl::StrCat(integer->get());
  } else if (const auto* boolean = node.as_boolean()) {
    text = boolean->get() ? "true" : "false";
  } else {
    return At(node.source(), absl::StrCat(key, " takes one string, whole number or boolean"));
  }
  const absl::Status status = set(text);
  return status.ok() ? status : At(node.source(), status.message());
}

absl::Status ReadCluster(const toml::table& table, WebHdfsConfig& cluster) {
  for (const auto& [key, node] : table) {
    const auto set = [&cluster, name = key.str()](std::string_view value) {
      return SetWebHdfsKey(cluster, name, value);
    };
    if (const toml::array* list = node.as_array(); list != nullptr && key == "urls") {
      for (const toml::node& url : *list) ABSL_RETURN_IF_ERROR(SetScalar(url, key.str(), set));
    } else {
      ABSL_RETURN_IF_ERROR(SetScalar(node, key.str(), set));
    }
  }
  const bool complete = !cluster.file_system.empty() && !cluster.urls.empty();
  return complete ? absl::OkStatus() : At(table.source(), "[[storage.webhdfs]] needs file_system and urls");
}

absl::Status ReadTable(const toml::table& table, const std::string& prefix, Config& config) {
  for (const auto& [name, node] : table) {
    const std::string key = absl::StrCat(prefix, name.str());
    if (key == "storage.webhdfs") {
      if (!node.is_array_of_tables())
        return At(node.source(), "write it as [[storage.webhdfs]], once for each cluster");
      for (const toml::node& cluster : *node.as_array()) {
        ABSL_RETURN_IF_ERROR(ReadCluster(*cluster.as_table(), config.storage.webhdfs.emplace_back()));
      }
    } else if (const toml::table* section = node.as_table()) {
      ABSL_RETURN_IF_ERROR(ReadTable(*section, key + ".", config));
    } else {
      ABSL_RETURN_IF_ERROR(
          SetScalar(node, key, [&](std::string_view value) { return SetConfigKey(config, key, value); }));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status LoadConfigFile(Config& config, const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file)
    return absl::InvalidArgumentError(absl::StrCat("cannot read ", path, ": ", std::generic_category().message(errno)));
  std::ostringstream text;
  text << file.rdbuf();
  if (text.view().substr(0, 4).find('\0') != std::string_view::npos) {
    return absl::InvalidArgumentError(absl::StrCat(path, " seems to be UTF-16; save it as UTF-8"));
  }
  absl::Status status;
  try {
    status = ReadTable(toml::parse(text.view()), "", config);
  } catch (const toml::parse_error& error) {
    status = At(error.source(), error.description());
  }
  return status.ok() ? status : absl::InvalidArgumentError(absl::StrCat(path, ":", status.message()));
}

}  // namespace seam
