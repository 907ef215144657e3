#include "server/serve.h"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <cstdlib>

#include "absl/log/log.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "grammar/parser.h"
#include "server/connection.h"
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

// The engine may simply start later, so this is no reason to stop.
Async<void> WarnIfUnreachable(Address engine) {
  try {
    co_await DialEngine(engine);
  } catch (const WireError& error) {
    LOG(WARNING) << error.what() << ". Clients get this error until it is up";
  }
}

Login JobLogin(const JobIdentity& identity, const std::string& author) {
  Login login{{.user = identity.user.empty() ? author : identity.user, .password = identity.password}};
  if (identity.impersonate && login.credentials.user != author) {
    login.configuration = {{"hive.server2.proxy.user", author}, {"impala.doas.user", author}};
  }
  return login;
}

// For crash tests: SEAM_KILL_AT=merge:publish ends the process as soon as the journal has that step.
void KillIfAsked(std::string_view step) {
  static const char* const kFatalStep =
      std::getenv("SEAM_KILL_AT");  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  if (kFatalStep != nullptr && step == kFatalStep) std::ignore = std::raise(SIGKILL);
}

}  // namespace

absl::Status Serve(const Config& config) {
  if (!config.engine)
    return absl::InvalidArgumentError("--engine HOST:PORT is required, as a flag or in the --config file");
  if (config.state_dir.empty())
    return absl::InvalidArgumentError("--state-dir DIR is required, as a flag or in the --config file");
  if (config.engine->ToString() == config.listen.ToString()) {
    return absl::InvalidArgumentError("--engine is seam's own address. Choose another with --listen");
  }
  // The connections' coroutines refer to everything below, so they must go first: see the end.
  auto io = std::make_unique<asio::io_context>(1);
  ABSL_ASSIGN_OR_RETURN(std::optional<tcp::acceptor> acceptor, Listen(*io, config.listen));
  ABSL_ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenSqliteStore(config.state_dir));
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Catalog> catalog, Catalog::Open(std::move(store)));
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Journal> journal, Journal::Open(*catalog, KillIfAsked));
  ABSL_ASSIGN_OR_RETURN(const std::unique_ptr<Leftovers> leftovers, Leftovers::Open(*catalog));
  Traffic traffic(*catalog);
  Site site{*catalog, traffic, *journal, *leftovers, config.jobs};

  EngineEndpoint engine{*config.engine, config.engine_transport};
  EngineEndpoint job_engine{config.identity.engine.value_or(*config.engine), config.engine_transport};
  const Workbench workbench{site, engine, config.storage, config.dialect};
  const Workbench background{site, config.identity.engine ? job_engine : engine, config.storage, config.dialect};
  const Scheduler scheduler(site, config.scheduler, [&](const std::string& user, Observer& observer, auto work) {
    return background.WithWorkshop(JobLogin(config.identity, user), observer, work);
  });
  Proxy proxy{workbench, config.max_message_size, config.dialect};

  WarmUpParser();
  {
    asio::signal_set signals(*io, SIGINT, SIGTERM);
    signals.async_wait([&io](const boost::system::error_code& /*error*/, int /*signal*/) { io->stop(); });
    asio::co_spawn(*io, Accept(proxy, *acceptor), asio::detached);
    asio::co_spawn(*io, WarnIfUnreachable(*config.engine), asio::detached);
    LOG(INFO) << "seam is listening on " << acceptor->local_endpoint() << ", in front of " << config.engine->ToString();
    io->run();
  }
  LOG(INFO) << "Stopping";
  proxy.stopped = true;
  acceptor.reset();
  proxy.sessions.Clear();
  proxy.commands.Join();
  proxy.parsers.join();
  proxy.lookups.join();
  io.reset();
  return absl::OkStatus();
}

}  // namespace seam
