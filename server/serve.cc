#include "server/serve.h"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "grammar/parser.h"
#include "server/connection.h"
#include "server/discovery.h"
#include "server/state.h"
#include "server/upkeep.h"
#include "wire/engine_link.h"

namespace seam {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

absl::StatusOr<tcp::acceptor> Listen(asio::io_context& io, const Address& address) {
  try {
    return tcp::acceptor(io, *tcp::resolver(io).resolve(address.host, absl::StrCat(address.port)).begin());
  } catch (const boost::system::system_error& error) {
    return absl::FailedPreconditionError(absl::StrCat("cannot listen on ", address.ToString(), ": ",
                                                      error.code().message(), ". Choose another with --listen"));
  }
}

Async<void> Accept(Proxy& proxy, tcp::acceptor& acceptor) {
  while (true) {
    auto [error, socket] = co_await acceptor.async_accept(asio::as_tuple);
    if (!error) {
      asio::co_spawn(acceptor.get_executor(), ServeConnection(proxy, std::move(socket)), asio::detached);
      continue;
    }
    LOG_EVERY_N_SEC(WARNING, 10) << "Cannot accept a connection: " << error.message();
    asio::steady_timer pause(acceptor.get_executor(), std::chrono::milliseconds(100));
    co_await pause.async_wait();
  }
}

// The door that other threads see.
class SharedDoor {
 public:
  std::shared_ptr<const Door> get() const {
    const std::scoped_lock lock(mutex_);
    return door_;
  }
  void set(std::shared_ptr<const Door> door) {
    const std::scoped_lock lock(mutex_);
    door_ = std::move(door);
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Door> door_;
};

absl::StatusOr<std::shared_ptr<const Door>> LoadDoor(const ConfigSource& source) {
  ABSL_ASSIGN_OR_RETURN(Config config, source());
  return Door::Load(std::move(config));
}

absl::Status Reload(const ConfigSource& source, Proxy& proxy,
                    absl::FunctionRef<void(std::shared_ptr<const Door>)> apply) {
  ABSL_ASSIGN_OR_RETURN(const std::shared_ptr<const Door> door, LoadDoor(source));
  const Config& old = proxy.door->config;
  std::vector<std::pair<std::string, std::string>> changed;
  std::ranges::set_symmetric_difference(old.fixed, door->config.fixed, std::back_inserter(changed));
  if (!changed.empty())
    return absl::FailedPreconditionError(absl::StrCat("a change of ", changed.front().first, " takes a restart"));
  // Connections that are open have proved their users in the old way.
  if (old.auth.ChecksLogins() != door->config.auth.ChecksLogins() ||
      old.engine_login.IsSet() != door->config.engine_login.IsSet()) {
    return absl::FailedPreconditionError("turning [auth] or [engine_login] on or off takes a restart");
  }
  apply(door);
  proxy.door = door;
  proxy.cookies.Clear();
  return absl::OkStatus();
}

Async<void> FollowSignals(asio::signal_set& signals, Proxy& proxy, std::function<absl::Status()> reload,
                          std::function<void()> stop) {
  const auto executor = co_await asio::this_coro::executor;
  while (true) {
    const int signal = co_await signals.async_wait();
    if (signal == SIGHUP) {
      const absl::Status reloaded = reload();
      LOG_IF(INFO, reloaded.ok()) << "Reloaded the configuration";
      LOG_IF(ERROR, !reloaded.ok()) << "Kept the configuration as it was: " << reloaded.message();
    } else if (signal == SIGTERM && !proxy.is_draining) {
      LOG(INFO) << "Draining";
      asio::co_spawn(executor, Drain(proxy), [stop](const std::exception_ptr& /*error*/) { stop(); });
    } else {
      stop();
    }
  }
}

}  // namespace

absl::Status Serve(const ConfigSource& source) {
  ABSL_ASSIGN_OR_RETURN(const std::shared_ptr<const Door> first, LoadDoor(source));
  const Config& config = first->config;
  Engines engines;
  SharedDoor door;
  const auto apply = [&](std::shared_ptr<const Door> next) {
    engines.Configure(next->config.engines, next->config.draining, next->config.engine_options);
    door.set(std::move(next));
  };
  apply(first);
  const std::shared_ptr<EngineEndpoint> job_engine =
      config.identity.engine ? engines.Reserve(*config.identity.engine) : nullptr;

  // The connections' coroutines refer to everything below, so they must go first: see the end.
  auto io = std::make_unique<asio::io_context>(1);
  ABSL_ASSIGN_OR_RETURN(std::optional<tcp::acceptor> acceptor, Listen(*io, config.listen));
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<State> state, State::Open(config));
  Site& site = state->site();

  const Workbench workbench{site, config.storage, config.dialect};
  const Scheduler scheduler(site, config.scheduler, [&](const std::string& user, Observer& observer, auto work) {
    const auto candidates = job_engine ? std::vector{job_engine} : engines.Candidates();
    if (candidates.empty()) return absl::UnavailableError("no engine takes new sessions");
    Login login = door.get()->JobLogin(user);
    login.engine = candidates.front();
    return workbench.WithWorkshop(login, observer, work);
  });
  Proxy proxy{workbench, engines, first, config.dialect};
  WarmUpParser();
  {
    asio::signal_set signals(*io, SIGINT, SIGTERM, SIGHUP);
    asio::co_spawn(*io,
                   FollowSignals(
                       signals, proxy, [&] { return Reload(source, proxy, apply); }, [&io] { io->stop(); }),
                   asio::detached);
    asio::co_spawn(*io, Accept(proxy, *acceptor), asio::detached);
    asio::co_spawn(*io, EnforceTimeouts(proxy), asio::detached);
    asio::co_spawn(*io, WatchEngines(proxy), asio::detached);
    if (!config.zookeeper.servers.empty()) asio::co_spawn(*io, FollowZooKeeper(proxy), asio::detached);
    const auto add = [](std::string* out, const Address& engine) { *out += engine.ToString(); };
    LOG(INFO) << "seam is listening on " << acceptor->local_endpoint() << ", in front of "
              << (config.engines.empty() ? "the engines in ZooKeeper" : absl::StrJoin(config.engines, ", ", add));
    io->run();
  }
  LOG(INFO) << "Stopping";
  proxy.stopped = true;
  acceptor.reset();
  proxy.sessions.Clear();
  proxy.commands.Join();
  proxy.parsers.join();
  proxy.lookups.join();
  proxy.logins.join();
  io.reset();
  return absl::OkStatus();
}

}  // namespace seam
