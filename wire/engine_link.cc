#include "wire/engine_link.h"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/cancel_after.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/connect.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>

#include "absl/strings/str_cat.h"
#include "wire/protocol.h"
#include "wire/row_codec.h"
#include "wire/sasl.h"

namespace seam {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using std::chrono::milliseconds;

constexpr std::chrono::seconds kConnectTimeout(10);
constexpr std::chrono::seconds kLoginTimeout(60);
constexpr milliseconds kLongestPollPause(200);
constexpr size_t kLongestReply = size_t{1} << 30;
constexpr int64_t kFetchRows = 10'000;

// A SASL server rejects a bare message at once, whereas a bare server would wait for ever on a SASL handshake.
Async<Transport> Detect(const Address& address) {
  Channel channel = co_await DialEngine(address);
  const std::string probe = EncodeCall("SeamDetectTransport", hs2::HandleRequest());
  co_await channel.WriteMessage(probe);
  const std::optional<uint8_t> first = co_await channel.PeekByte();
  if (first == 'H') {
    throw WireError(absl::StrCat("the engine at ", address.ToString(), " speaks HTTP; give seam its binary port"));
  }
  co_return first == kThriftFirstByte ? Transport::kNoSasl : Transport::kSasl;
}

Async<std::unique_ptr<EngineLink>> Establish(EngineEndpoint& endpoint, const Credentials& credentials) {
  Transport transport = endpoint.configured != Transport::kDetect ? endpoint.configured : endpoint.detected.load();
  if (transport == Transport::kDetect) transport = co_await Detect(endpoint.address);
  try {
    Channel channel = co_await DialEngine(endpoint.address);
    if (transport == Transport::kSasl) co_await SendSaslLogin(channel, credentials);
    endpoint.detected = transport;
    co_return std::make_unique<EngineLink>(std::move(channel), transport == Transport::kSasl);
  } catch (const WireError&) {
    endpoint.detected = Transport::kDetect;  // It may come back configured otherwise.
    throw;
  }
}

}  // namespace

Async<Channel> DialEngine(const Address& address) {
  const auto executor = co_await asio::this_coro::executor;
  tcp::resolver resolver(executor);
  tcp::socket socket(executor);
  const std::string port = absl::StrCat(address.port);
  auto [error, endpoints] = co_await resolver.async_resolve(address.host, port, asio::as_tuple);
  if (!error) {
    error = std::get<0>(
        co_await asio::async_connect(socket, endpoints, asio::cancel_after(kConnectTimeout, asio::as_tuple)));
  }
  if (error == asio::error::operation_aborted) error = asio::error::timed_out;
  if (error) throw WireError(absl::StrCat("cannot reach the engine at ", address.ToString(), ": ", error.message()));
  co_return Channel(std::move(socket), "the engine at " + address.ToString());
}

Async<std::unique_ptr<EngineLink>> EngineLink::Connect(EngineEndpoint& endpoint, Credentials credentials) {
  const auto executor = co_await asio::this_coro::executor;
  co_return co_await asio::co_spawn(executor, Establish(endpoint, credentials), asio::cancel_after(kLoginTimeout));
}

Async<std::string> EngineLink::RoundTrip(std::string call) {
  co_await channel_.WriteMessage(call);
  co_return co_await channel_.ReadMessage(kLongestReply);
}

Async<absl::StatusOr<ResultSet>> EngineLink::Execute(hs2::SessionHandle session, std::string sql,
                                                     CancelCheck cancelled) {
  hs2::ExecuteRequest request;
  request.session = std::move(session);
  request.statement = std::move(sql);
  return Execute(std::move(request), std::move(cancelled));
}

Async<absl::StatusOr<ResultSet>> EngineLink::Execute(hs2::ExecuteRequest request, CancelCheck cancelled) {
  request.__set_run_async(true);
  const auto started = co_await Call<hs2::ExecuteResponse>("ExecuteStatement", request);
  if (absl::Status refused = FromWireStatus(started.status); !refused.ok()) co_return refused;

  hs2::OperationRequest operation;
  operation.operation = started.operation;
  absl::StatusOr<ResultSet> result = ResultSet();
  if (absl::Status ended = co_await AwaitEnd(operation, cancelled); !ended.ok()) {
    result = std::move(ended);
  } else if (started.operation.has_result_set) {
    result = co_await FetchAll(operation);
  }
  co_await Call<hs2::StatusResponse>("CloseOperation", operation);
  co_return result;
}

Async<absl::Status> EngineLink::AwaitEnd(const hs2::OperationRequest& operation, const CancelCheck& cancelled) {
  asio::steady_timer timer(co_await asio::this_coro::executor);
  for (milliseconds pause(1);; pause = std::min(2 * pause, kLongestPollPause)) {
    const auto polled = co_await Call<hs2::OperationStatusResponse>("GetOperationStatus", operation);
    if (absl::Status lost = FromWireStatus(polled.status); !lost.ok()) co_return lost;
    if (polled.state == hs2::kStateFinished) co_return absl::OkStatus();
    if (hs2::HasFailed(polled.state)) {
      co_return FromWireError(polled.error_message.empty() ? "the statement was stopped" : polled.error_message,
                              polled.sql_state);
    }
    if (cancelled && cancelled()) {
      co_await Call<hs2::StatusResponse>("CancelOperation", operation);
      co_return absl::CancelledError("cancelled");
    }
    timer.expires_after(pause);
    co_await timer.async_wait();
  }
}

Async<absl::StatusOr<ResultSet>> EngineLink::FetchAll(const hs2::OperationRequest& operation) {
  const auto metadata = co_await Call<hs2::MetadataResponse>("GetResultSetMetadata", operation);
  if (absl::Status failed = FromWireStatus(metadata.status); !failed.ok()) co_return failed;
  ResultSet result{.columns = DecodeSchema(metadata.schema)};
  hs2::FetchRequest fetch;
  fetch.operation = operation.operation;
  fetch.max_rows = kFetchRows;
  while (true) {
    const auto batch = co_await Call<hs2::FetchResponse>("FetchResults", fetch);
    if (absl::Status failed = FromWireStatus(batch.status); !failed.ok()) co_return failed;
    // Hive and Spark never claim to have more rows; Impala may send none and still have more.
    if (DecodeRows(batch.rows, result.rows) == 0 && !batch.has_more_rows && batch.status.code != hs2::kStillExecuting)
      break;
  }
  for (ResultSet::Row& row : result.rows) row.resize(result.columns.size());
  co_return result;
}

Async<absl::StatusOr<std::string>> EngineLink::ProductName(hs2::SessionHandle session) {
  hs2::GetInfoRequest request;
  request.session = std::move(session);
  request.type = hs2::kInfoProductName;
  const std::string reply = co_await RoundTrip(EncodeCall("GetInfo", request));
  // With no value to put in a required field, Hive and Spark send an exception in place of the error.
  const std::optional<hs2::GetInfoResponse> info = Decode<hs2::GetInfoResponse>(reply);
  if (!info) co_return absl::UnauthenticatedError("the engine does not know this session");
  if (absl::Status failed = FromWireStatus(info->status); !failed.ok()) co_return failed;
  co_return info->value.text;
}

}  // namespace seam
