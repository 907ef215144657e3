// ${name} in a statement. Each engine has its own rules and many sources of values, so the engine is asked for each.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "hs2_types.h"
#include "wire/engine_link.h"

namespace seam {

// The statement as the engine would parse it.
Async<absl::StatusOr<std::string>> SubstituteVariables(EngineLink& engine, const hs2::ExecuteRequest& request);

}  // namespace seam
