// The calls that start an operation, and those on one.
#pragma once

#include "server/exchange.h"

namespace seam {

Async<void> ExecuteStatement(Exchange& exchange);

// See StartsListing.
Async<void> StartListing(Exchange& exchange);

Async<void> CallOnOperation(Exchange& exchange, std::string key, std::shared_ptr<Operation> operation);

}  // namespace seam
