// A connection to an engine, and the calls that seam makes on it for itself. Failures of the connection throw
// WireError.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "hs2_types.h"
#include "wire/channel.h"
#include "wire/engine.h"
#include "wire/message.h"
#include "wire/wire_error.h"

namespace seam {

// A bare connection, before any login.
Async<Channel> DialEngine(const Address& address);

class EngineLink {
 public:
  // Finds out, the first time, whether the engine wants SASL, and if so logs in.
  static Async<std::unique_ptr<EngineLink>> Connect(EngineEndpoint& endpoint, Credentials credentials);

  EngineLink(Channel channel, bool logged_in) : channel_(std::move(channel)), logged_in_(logged_in) {}

  Channel& channel() { return channel_; }
  // Whether the transport told the engine who the user is. If not, OpenSession has to.
  bool logged_in() const { return logged_in_; }

  template <typename Response>
  Async<Response> Call(std::string_view method, const apache::thrift::TBase& request) {
    const std::string reply = co_await RoundTrip(EncodeCall(method, request));
    Response response;
    if (!DecodeBody(reply, response)) throw WireError("the engine rejected the call " + std::string(method));
    co_return response;
  }

  Async<absl::StatusOr<ResultSet>> Execute(hs2::SessionHandle session, std::string sql,
                                           CancelCheck cancelled = nullptr);
  Async<absl::StatusOr<ResultSet>> Execute(hs2::ExecuteRequest request, CancelCheck cancelled = nullptr);
  Async<absl::StatusOr<std::string>> ProductName(hs2::SessionHandle session);

 private:
  Async<std::string> RoundTrip(std::string call);
  Async<absl::Status> AwaitEnd(const hs2::OperationRequest& operation, const CancelCheck& cancelled);
  Async<absl::StatusOr<ResultSet>> FetchAll(const hs2::OperationRequest& operation);

  Channel channel_;
  bool logged_in_;
};

}  // namespace seam
