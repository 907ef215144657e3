#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>
#include <map>
#include <optional>
#include <string>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_replace.h"
#include "server/config.h"
#include "server/scan.h"
#include "server/serve.h"

namespace seam {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

// By config key. One that was not given has no value.
using Flags = std::map<std::string, std::vector<std::string>>;

absl::StatusOr<Config> Configure(const std::string& file, const Flags& flags) {
  Config config;
  if (!file.empty()) ABSL_RETURN_IF_ERROR(LoadConfigFile(config, file));
  if (!flags.at("engine").empty()) config.engines.clear();
  for (const auto& [key, values] : flags) {
    for (const std::string& value : values) {
      const absl::Status set = SetConfigKey(config, key, value);
      if (set.ok()) continue;
      return absl::InvalidArgumentError("--" + absl::StrReplaceAll(key, {{"_", "-"}}) +
                                        std::string(set.message().substr(key.size())));
    }
  }
  ABSL_RETURN_IF_ERROR(CheckConfig(config));
  return config;
}

int Main(int argc, char** argv) {
  CLI::App app("seam: a HiveServer2 proxy that merges, archives and expires partitions, and keeps every answer exact.",
               "seam");
  app.set_version_flag("--version", "seam " SEAM_VERSION);
  app.require_subcommand(1);
  app.failure_message([](const CLI::App* /*app*/, const CLI::Error& error) {
    return "seam: " + std::string(error.what()) + ". See seam --help, or seam COMMAND --help\n";
  });
  CLI::App& serve = *app.add_subcommand("serve", "Run the proxy");
  Flags flags;
  std::string file;
  const auto add_flag = [&](const std::string& key, const std::string& type, const std::string& help) {
    CLI::Option& option = *serve.add_option("--" + absl::StrReplaceAll(key, {{"_", "-"}}), flags[key], help);
    option.type_name(type)->expected(1)->allow_extra_args(false);
    option.multi_option_policy(IsListKey(key) ? CLI::MultiOptionPolicy::TakeAll : CLI::MultiOptionPolicy::Throw);
  };
  add_flag("listen", "HOST:PORT", "Where clients connect (default 127.0.0.1:10000)");
  add_flag("engine", "HOST:PORT", "A Spark Thrift Server, HiveServer2 or Impala; repeat it for several");
  add_flag("state_dir", "DIR", "Where the catalog is kept");
  add_flag("catalog", "URL", "postgresql://..., to share the catalog with other replicas");
  serve.add_option("--config", file, "A TOML file with these and further keys; flags win")->type_name("FILE");
  add_flag("engine_transport", "NAME", "auto (default), sasl, nosasl or http");
  add_flag("dialect", "NAME", "auto (default), spark, hive or impala");
  CLI::App& scan = *app.add_subcommand("scan", "Check a query log before rollout");
  ScanOptions scan_options;
  std::string scan_dialect = "spark";
  scan.add_option("FILE", scan_options.file, "SQL text, or .jsonl with an sql key; - for standard input")->required();
  scan.add_option("--dialect", scan_dialect, "The engine's (default spark)")
      ->check(CLI::IsMember({"spark", "hive", "impala"}));
  scan.add_option("--policies", scan_options.policies, "Also say what would be rewritten or refused under these")
      ->type_name("FILE");
  scan.add_flag("--json", scan_options.json, "One line of JSON for each statement");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }

  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfo);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  scan_options.dialect = FindDialect(scan_dialect);
  const absl::Status status =
      scan.parsed() ? ScanLog(scan_options, std::cout) : Serve([&] { return Configure(file, flags); });
  if (status.ok()) return 0;
  std::cerr << "seam: " << status.message() << "\n";
  return absl::IsInvalidArgument(status) ? kBadUsage : kFailed;
}

}  // namespace
}  // namespace seam

int main(int argc, char** argv) {
  try {
    return seam::Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "seam: " << error.what() << "\n";
    return seam::kFailed;
  }
}
