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

// `flags` holds config keys; one that was not given has no value.
absl::Status Configure(Config& config, const std::string& file,
                       const std::map<std::string, std::optional<std::string>>& flags) {
  if (!file.empty()) ABSL_RETURN_IF_ERROR(LoadConfigFile(config, file));
  for (const auto& [key, value] : flags) {
    if (!value) continue;
    const absl::Status set = SetConfigKey(config, key, *value);
    if (set.ok()) continue;
    return absl::InvalidArgumentError("--" + absl::StrReplaceAll(key, {{"_", "-"}}) +
                                      std::string(set.message().substr(key.size())));
  }
  return absl::OkStatus();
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
  std::map<std::string, std::optional<std::string>> flags;
  std::string file;
  serve.add_option("--listen", flags["listen"], "Where clients connect (default 127.0.0.1:10000)")
      ->type_name("HOST:PORT");
  serve.add_option("--engine", flags["engine"], "The Spark Thrift Server, HiveServer2 or Impala")
      ->type_name("HOST:PORT");
  serve.add_option("--state-dir", flags["state_dir"], "Where the catalog is kept")->type_name("DIR");
  serve.add_option("--config", file, "A TOML file with these and further keys; flags win")->type_name("FILE");
  serve.add_option("--engine-transport", flags["engine_transport"], "auto (default), sasl or nosasl")
      ->type_name("NAME");
  serve.add_option("--dialect", flags["dialect"], "auto (default), spark, hive or impala")->type_name("NAME");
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
  Config config;
  scan_options.dialect = FindDialect(scan_dialect);
  absl::Status status = scan.parsed() ? ScanLog(scan_options, std::cout) : Configure(config, file, flags);
  if (status.ok() && serve.parsed()) status = Serve(config);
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
