// Dates that are compared with a time column in another spelling than its own, which engines answer with a silent
// nothing.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "rewriter/analyzer.h"

namespace seam {

// The start of the table's own spelling of the year, month, day or hour that `literal` names, if it spells that
// otherwise. A prefix of the table's format, such as '201810' for yyyyMMddHH, is not misspelled.
std::optional<std::string> RespellLiteral(const Expr& literal, const TimeScheme& time);

// A warning for each, or a refusal, as each table's bad_literals says. periods.h does the converting.
absl::StatusOr<std::vector<std::string>> CheckLiterals(const Analysis& analysis, std::string_view sql);

}  // namespace seam
