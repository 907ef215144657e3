// `seam scan`: checks a query log without an engine.
#pragma once

#include <ostream>
#include <string>

#include "absl/status/status.h"
#include "rewriter/dialect.h"

namespace seam {

struct ScanOptions {
  std::string file;
  std::string policies;  // A file. Empty for none.
  const Dialect* dialect = &SparkDialect();
  bool json = false;
};

// Fails only if a file cannot be used.
absl::Status ScanLog(const ScanOptions& options, std::ostream& out);

}  // namespace seam
