#pragma once

#include "absl/status/status.h"
#include "server/config.h"

namespace seam {

// Runs the proxy and the scheduler until SIGINT or SIGTERM. Fails only while starting.
absl::Status Serve(const Config& config);

}  // namespace seam
