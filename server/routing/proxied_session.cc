#include "server/routing/proxied_session.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_future.hpp>
#include <chrono>
#include <future>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status_macros.h"
#include "server/routing/variables.h"

namespace seam {
namespace {

namespace asio = boost::asio;

// The coroutine owns this, because it may outlive the wait for it when seam stops.
struct Call {
  ProxyState& proxy;
  std::shared_ptr<Session> session;
  hs2::ExecuteRequest request;
  std::shared_ptr<const JobObserver> observer;
  std::map<size_t, TableName> targets;
  ReplanOptions replan;
};

Async<absl::StatusOr<ResultSet>> RunInSession(Call call) {
  const std::unique_ptr<EngineLink> engine =
      co_await EngineLink::Connect(call.session->login.engine, call.session->login.credentials);
  if (call.proxy.dialect()->substitutes_variables) {
    const absl::Status sound = co_await CheckNamesSurvive(*engine, call.request, call.request.statement);
    if (!sound.ok()) co_return sound;
  }
  absl::StatusOr<Route> route = co_await RouteStatement(call.proxy, *engine, *call.session, call.request, call.replan);
  if (!route.ok()) co_return route.status();
  Operation operation{.session = call.session, .relayed = std::move(route->relayed)};
  const absl::Cleanup end = [&operation] { operation.NoteEnd(/*has_rows=*/false); };
  if (route->plan.command) co_return absl::AbortedError("it changed meanwhile. Run the statement again");

  if (route->plan.rewritten) call.request.statement = *route->plan.rewritten;
  const CancelCheck cancelled = [&call] { return call.observer->IsCancelled(); };
  absl::StatusOr<ResultSet> result = co_await engine->Execute(call.request, cancelled);
  if (result.ok()) co_return result;
  ReplyEdits& edits = operation.relayed.edits;
  for (const auto& [index, stage] : call.replan.stages) {
    if (call.targets.contains(index)) edits.AddName(stage.table, call.targets.at(index).table);
  }
  co_return AsEngineError(result.status(), [&edits](std::string_view message) { return edits.Translate(message); });
}

Async<void> RunAndStore(Call call, std::shared_ptr<absl::StatusOr<ResultSet>> result) {
  *result = co_await RunInSession(std::move(call));
}

class ProxiedSession : public ClientSession {
 public:
  ProxiedSession(Call call, asio::any_io_executor executor, std::string catalog_prefix)
      : call_(std::move(call)),
        dialect_(*call_.proxy.dialect()),
        executor_(std::move(executor)),
        catalog_prefix_(std::move(catalog_prefix)) {}

  absl::StatusOr<ResultSet> Run(const std::string& sql, const ReplanOptions& replan) override {
    Call call = call_;
    call.request.statement = sql;
    call.replan = replan;
    const auto result = std::make_shared<absl::StatusOr<ResultSet>>();
    ABSL_RETURN_IF_ERROR(call_.proxy.io_bridge.Run(executor_, RunAndStore(std::move(call), result)));
    return std::move(*result);
  }

  TableName StoredName(const TableName& table) const override {
    return call_.proxy.services.catalog.snapshot()->StoredName(table);
  }
  const Dialect& dialect() const override { return dialect_; }
  std::string NameOf(const TableName& table) const override { return catalog_prefix_ + QuoteName(table); }

 private:
  const Call call_;
  const Dialect& dialect_;
  const asio::any_io_executor executor_;
  const std::string catalog_prefix_;
};

}  // namespace

std::shared_ptr<ClientSession> NewProxiedSession(ProxyState& proxy, asio::any_io_executor executor,
                                                 std::shared_ptr<Session> session, hs2::ExecuteRequest request,
                                                 const Route& route, std::shared_ptr<const JobObserver> observer) {
  Call call{proxy, std::move(session), std::move(request), std::move(observer), route.plan.command->enrolled};
  return std::make_shared<ProxiedSession>(std::move(call), std::move(executor), route.catalog_prefix);
}

}  // namespace seam
