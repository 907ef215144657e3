// Decides, for one ExecuteStatement, what the engine gets or what seam does instead. It gathers the session's facts,
// asking the engine over the client's own connection where it must, and leaves the decision to the planner.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "hs2_types.h"
#include "rewriter/planner.h"
#include "server/proxy.h"
#include "wire/engine_link.h"

namespace seam {

struct Route {
  Plan plan;

  std::string catalog_prefix;
  RelayedStatement relayed;
};

// Unauthenticated if the engine has forgotten the session.
Async<absl::StatusOr<Route>> RouteStatement(Proxy& proxy, EngineLink& engine, Session& session,
                                            const hs2::ExecuteRequest& request, const Clearance& clearance);

// Whether these settings may tell Spark to read files while rows are fetched.
bool MentionsLazyReads(const std::map<std::string, std::string>& settings);

// Waits while a job holds a table that these words may name.
Async<std::shared_ptr<Pin>> AwaitPin(Traffic& traffic, const WordSet& words);

}  // namespace seam
