// An engine that answers at once, so that a proxy's own cost shows. Every fetch gives the same 10,000 rows.
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "wire/message.h"
#include "wire/protocol.h"
#include "wire/row_codec.h"
#include "wire/sasl.h"

ABSL_FLAG(uint16_t, port, 0, "on loopback");

namespace seam {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

// About a megabyte, in a number and two strings a row.
std::string Batch() {
  ResultSet result{{{"id", true}, {"name"}, {"text"}}};
  for (size_t i = 0; i < 10'000; ++i)
    result.rows.push_back({absl::StrCat(i), std::string(10 + i % 20, 'n'), std::string(40 + i % 60, 't')});
  hs2::FetchResponse response;
  response.__set_rows(EncodeRows(result, 0, result.rows.size(), hs2::kProtocolV10));
  return EncodeReply({"FetchResults"}, response);
}

hs2::HandleId NewId() {
  static int64_t count = 0;
  return HandleIdOf(absl::StrFormat("%032d", ++count));
}

std::string Answer(const MessageHeader& call) {
  if (call.method == "OpenSession") {
    hs2::OpenSessionResponse response;
    response.protocol = hs2::kProtocolV10;
    response.__set_session({});
    response.session.id = NewId();
    return EncodeReply(call, response);
  }
  if (call.method == "ExecuteStatement") {
    hs2::ExecuteResponse response;
    response.__set_operation({});
    response.operation.id = NewId();
    response.operation.has_result_set = true;
    return EncodeReply(call, response);
  }
  hs2::OperationStatusResponse response;
  if (call.method == "GetOperationStatus") response.__set_state(hs2::kStateFinished);
  return EncodeReply(call, response);
}

Async<void> Serve(tcp::socket socket, const std::string& batch) {
  Channel client(OverTcp(std::move(socket), "the client"));
  SaslLogin login = co_await ReadSaslLogin(client, nullptr, {});
  co_await AcceptSaslLogin(client, std::move(login));
  while (true) {
    const MessageHeader call = ReadHeader(co_await client.ReadMessage(batch.size()));
    const std::string small = call.method == "FetchResults" ? "" : Answer(call);
    co_await client.WriteMessage(small.empty() ? batch : small);
  }
}

Async<void> Accept(tcp::acceptor acceptor) {
  const std::string batch = Batch();
  while (true) asio::co_spawn(acceptor.get_executor(), Serve(co_await acceptor.async_accept(), batch), asio::detached);
}

}  // namespace
}  // namespace seam

int main(int argc, char** argv) {
  namespace asio = boost::asio;
  absl::ParseCommandLine(argc, argv);
  asio::io_context io(1);
  asio::ip::tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), absl::GetFlag(FLAGS_port)});
  asio::co_spawn(io, seam::Accept(std::move(acceptor)), asio::detached);
  io.run();
}
