#include "wire/engine.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "wire/engine_link.h"
#include "wire/protocol.h"

namespace seam {
namespace {

namespace asio = boost::asio;

// Runs the asynchronous client on the calling thread.
class BlockingEngine : public Engine {
 public:
  ~BlockingEngine() override {
    if (!link_) return;
    hs2::HandleRequest request;
    request.handle = session_;
    Wait(link_->Call<hs2::StatusResponse>("CloseSession", request)).IgnoreError();
  }

  absl::Status Open(const Login& login) {
    ABSL_ASSIGN_OR_RETURN(link_, Wait(EngineLink::Connect(login.engine, login.credentials)));
    hs2::OpenSessionRequest request;
    request.protocol = hs2::kProtocolV6;
    request.__set_user(login.credentials.user);
    request.__set_password(login.credentials.password);
    request.__set_configuration(login.configuration);
    ABSL_ASSIGN_OR_RETURN(const auto opened, Wait(link_->Call<hs2::OpenSessionResponse>("OpenSession", request)));
    session_ = opened.session;
    absl::Status status = FromWireStatus(opened.status);
    if (!status.ok()) link_.reset();
    return status;
  }

  absl::StatusOr<ResultSet> Execute(std::string_view sql, const CancelCheck& cancelled) override {
    ABSL_ASSIGN_OR_RETURN(auto result, Wait(link_->Execute(session_, std::string(sql), cancelled)));
    return result;
  }

  absl::StatusOr<bool> IsRunning(std::string_view operation) override {
    const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(operation, absl::MaxSplits(' ', 1));
    hs2::OperationRequest request;
    request.operation.id = HandleIdOf(parts.second);
    const std::shared_ptr<EngineEndpoint> engine = link_->engine()->all.Find(parts.first);
    // Only its own engine knows an operation.
    if (!engine) return true;
    return Wait(Poll(engine, request));
  }

  absl::StatusOr<std::string> ProductName() override {
    ABSL_ASSIGN_OR_RETURN(auto name, Wait(link_->ProductName(session_)));
    return name;
  }

 private:
  Async<bool> Poll(std::shared_ptr<EngineEndpoint> engine, hs2::OperationRequest request) {
    std::unique_ptr<EngineLink> other;
    try {
      if (engine != link_->engine()) other = co_await EngineLink::Connect(engine, link_->credentials());
    } catch (const WireError&) {
      co_return true;  // It may only be cut off from here.
    }
    const auto polled =
        co_await (other ? *other : *link_).Call<hs2::OperationStatusResponse>("GetOperationStatus", request);
    co_return FromWireStatus(polled.status).ok() && polled.state != hs2::kStateFinished &&
        !hs2::HasFailed(polled.state);
  }

  template <typename T>
  absl::StatusOr<T> Wait(Async<T> work) {
    if (!lost_.ok()) return lost_;
    std::future<T> result = asio::co_spawn(io_, std::move(work), asio::use_future);
    io_.restart();
    io_.run();
    try {
      return absl::StatusOr<T>(std::in_place, result.get());
    } catch (const std::runtime_error& error) {
      lost_ = absl::UnavailableError(error.what());
      return lost_;
    }
  }

  asio::io_context io_{1};
  std::unique_ptr<EngineLink> link_;

  hs2::SessionHandle session_;
  absl::Status lost_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> OpenEngineSession(const Login& login) {
  auto engine = std::make_unique<BlockingEngine>();
  ABSL_RETURN_IF_ERROR(engine->Open(login));
  return engine;
}

std::string OperationName(const EngineEndpoint& engine, std::string_view key) {
  return absl::StrCat(engine.address.ToString(), " ", key);
}

}  // namespace seam
