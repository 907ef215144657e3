#include "server/connection.h"

#include <boost/asio/cancel_after.hpp>
#include <boost/asio/co_spawn.hpp>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "lifecycle/months/inventory.h"
#include "server/local_operation.h"
#include "server/router.h"
#include "server/session_caller.h"
#include "wire/row_codec.h"
#include "wire/sasl.h"

namespace seam {
namespace {

namespace asio = boost::asio;

constexpr std::chrono::seconds kHandshakeTimeout(90);
// A reply up to this size is looked at before it is passed on. Errors with stack traces fit; rows are streamed.
constexpr size_t kInspectedBytes = size_t{128} << 10;
constexpr size_t kLongestListing = size_t{1} << 30;
constexpr size_t kLongestEmptyBatch = size_t{16} << 10;

// Their responses are valid with a status alone.
bool TakesBareStatus(std::string_view method) {
  return method == "ExecuteStatement" || method == "GetOperationStatus" || method == "FetchResults" ||
         method == "GetResultSetMetadata" || method == "CloseOperation" || method == "CloseSession" ||
         method == "CancelOperation";
}

std::string EncodeFailure(const MessageHeader& call, const absl::Status& status) {
  if (call.method == "OpenSession") {
    hs2::OpenSessionResponse response;
    response.status = ToWireStatus(status);
    response.protocol = hs2::kProtocolV6;
    return EncodeReply(call, response);
  }
  hs2::StatusResponse response;
  response.status = ToWireStatus(status);
  return TakesBareStatus(call.method) ? EncodeReply(call, response) : EncodeException(call, status.message());
}

template <typename Response>
std::optional<Response> Inspect(const MessageHead& reply) {
  return reply.whole() ? Decode<Response>(reply.bytes) : std::nullopt;
}

// Whether the engine says that it does not know the handle.
bool IsForgotten(const hs2::Status& status) {
  return status.code == hs2::kInvalidHandle || absl::IsUnauthenticated(FromWireStatus(status)) ||
         status.error_message.starts_with("Invalid OperationHandle");
}

class Connection {
 public:
  Connection(Proxy& proxy, asio::ip::tcp::socket socket) : proxy_(proxy), client_(std::move(socket), "the client") {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  // An engine ends the sessions of a connection that goes.
  ~Connection() {
    for (const std::string& key : opened_) proxy_.sessions.RemoveSession(key);
  }

  // Throws WireError, after telling the client why if it still can be told.
  Async<void> Serve() {
    const auto executor = co_await asio::this_coro::executor;
    std::exception_ptr failure;
    std::string reason;
    try {
      co_await asio::co_spawn(executor, Greet(), asio::cancel_after(kHandshakeTimeout));
      while (co_await client_.PeekByte()) co_await ServeCall();
      co_return;
    } catch (const WireError& error) {
      failure = std::current_exception();
      reason = error.what();
    }
    if (in_handshake_) {
      const std::string message = "seam: " + reason;
      co_await RejectSaslLogin(client_, message);
    } else if (unanswered_) {
      co_await Reply(EncodeFailure(*unanswered_, absl::UnavailableError(reason)));
    }
    std::rethrow_exception(failure);
  }

 private:
  Async<void> Greet() {
    const std::optional<uint8_t> first = co_await client_.PeekByte();
    if (!first || first == kThriftFirstByte) co_return;
    if (first != kSaslFirstByte) throw WireError("not HiveServer2's binary protocol; seam takes SASL PLAIN and NOSASL");
    in_handshake_ = true;
    credentials_ = co_await ReadSaslLogin(client_);
    engine_ = co_await EngineLink::Connect(proxy_.workbench.engine, *credentials_);
    in_handshake_ = false;
    co_await AcceptSaslLogin(client_);
  }

  Async<void> ServeCall() {
    std::string call = co_await client_.ReadMessage(proxy_.max_message_size);
    const MessageHeader header = ReadHeader(call);
    if (header.kind != MessageKind::kCall && header.kind != MessageKind::kOneWay)
      throw WireError("malformed message: not a call");
    unanswered_ = header;
    if (header.method == "OpenSession") co_return co_await OpenSession(std::move(call));
    if (!engine_) engine_ = co_await EngineLink::Connect(proxy_.workbench.engine, Anonymous());
    if (header.method == "ExecuteStatement") co_return co_await Execute(header, std::move(call));
    if (header.kind == MessageKind::kOneWay) co_return co_await engine_->channel().WriteMessage(call);

    const std::string key = KeyOf(Decode<hs2::HandleRequest>(call).value_or(hs2::HandleRequest()).handle.id);
    const std::shared_ptr<Operation> operation = proxy_.sessions.FindOperation(key);
    if (operation && operation->local) {
      std::string reply = co_await operation->local->Answer(header, call);
      if (header.method == "CloseOperation") proxy_.sessions.RemoveOperation(key);
      co_return co_await Reply(std::move(reply));
    }
    if (operation) co_return co_await RelayOperationCall(header, call, key, *operation);
    MessageHead reply = co_await Ask(call);
    const auto response = Inspect<hs2::StatusResponse>(reply);
    if (header.method == "GetTables" || header.method == "GetColumns") WatchListing(header, key, reply);
    if (header.method == "CloseSession" || (response && IsForgotten(response->status))) ForgetSession(key);
    co_await PassOn(std::move(reply));
  }

  static Credentials Anonymous() { return {.user = "anonymous", .password = "anonymous"}; }

  Async<void> OpenSession(std::string call) {
    const auto request = Decode<hs2::OpenSessionRequest>(call).value_or(hs2::OpenSessionRequest());
    Credentials named = Anonymous();
    if (!request.user.empty()) named.user = request.user;
    if (!request.password.empty()) named.password = request.password;
    if (!engine_) {
      engine_ = co_await EngineLink::Connect(proxy_.workbench.engine, named);
      if (engine_->logged_in()) credentials_ = named;
    }
    // A SASL client has named its user only to the transport, which a NOSASL engine does not have.
    if (credentials_ && !engine_->logged_in()) {
      if (request.user != credentials_->user) call = WithStringField(call, 2, credentials_->user);
      if (!request.__isset.password) call = WithStringField(call, 3, credentials_->password);
    }
    MessageHead reply = co_await Ask(call);
    if (const auto opened = Inspect<hs2::OpenSessionResponse>(reply);
        opened && opened->__isset.session && FromWireStatus(opened->status).ok()) {
      const std::shared_ptr<Session> session = AddSession(opened->session);
      session->protocol = opened->protocol;
      session->login = {credentials_.value_or(named), request.configuration};
      session->login.configuration.erase("use:database");
      session->may_read_lazily = MentionsLazyReads(request.configuration);
      session->changes_seen = proxy_.workbench.site.traffic.change_count();
    }
    co_await PassOn(std::move(reply));
  }

  std::shared_ptr<Session> AddSession(const hs2::SessionHandle& handle) {
    auto session = std::make_shared<Session>(Session{.handle = handle, .login = {credentials_.value_or(Anonymous())}});
    proxy_.sessions.AddSession(KeyOf(handle.id), session);
    opened_.insert(KeyOf(handle.id));
    return session;
  }

  void ForgetSession(const std::string& key) {
    proxy_.sessions.RemoveSession(key);
    opened_.erase(key);
  }

  Async<void> Execute(const MessageHeader& header, std::string call) {
    const auto request = Decode<hs2::ExecuteRequest>(call).value_or(hs2::ExecuteRequest());
    const std::string session_key = KeyOf(request.session.id);
    // A session that seam did not see being opened may still be good at the engine, and gets the same care.
    std::shared_ptr<Session> session = proxy_.sessions.FindSession(session_key);
    if (!session) session = AddSession(request.session);

    absl::StatusOr<Route> route = co_await RouteStatement(proxy_, *engine_, *session, request, Clearance());
    if (absl::IsUnauthenticated(route.status())) {
      // The engine says so in its own words, to a statement that is harmless should it change its mind.
      ForgetSession(session_key);
      const std::string harmless = WithStringField(call, 2, "seam found this session closed");
      co_return co_await PassOn(co_await Ask(harmless));
    }
    if (!route.ok()) co_return co_await Reply(EncodeFailure(header, route.status()));
    if (route->plan.command || route->plan.explanation) {
      route->relayed = {};
      co_return co_await ExecuteLocally(header, request, std::move(session), *std::move(route));
    }

    if (route->plan.rewritten) call = WithStringField(call, 2, *route->plan.rewritten);
    const auto operation =
        std::make_shared<Operation>(Operation{.session = session, .relayed = std::move(route->relayed)});
    absl::Cleanup failed = [&operation] { operation->NoteEnd(/*has_rows=*/false); };
    MessageHead reply = co_await Ask(call);
    const auto started = Inspect<hs2::ExecuteResponse>(reply);
    if (started && started->__isset.operation && proxy_.sessions.FindSession(session_key)) {
      std::move(failed).Cancel();
      const std::string key = KeyOf(started->operation.id);
      operation->relayed.reads_while_fetched &= started->operation.has_result_set;
      operation->relayed.pin->set_operation(key);
      operation->relayed.pin->EndCall();
      // Impala runs every statement asynchronously.
      if (!request.run_async && proxy_.dialect != nullptr && !proxy_.dialect->always_runs_async)
        operation->NoteEnd(true);
      proxy_.sessions.AddOperation(key, operation);
    }
    if (started && IsForgotten(started->status)) ForgetSession(session_key);
    co_await PassOn(header, std::move(reply), operation->relayed.edits);
  }

  Async<void> ExecuteLocally(const MessageHeader& header, const hs2::ExecuteRequest& request,
                             std::shared_ptr<Session> session, Route route) {
    const absl::Time deadline =
        request.timeout_seconds > 0 ? absl::Now() + absl::Seconds(request.timeout_seconds) : absl::InfiniteFuture();
    const auto executor = co_await asio::this_coro::executor;
    const bool gives_nothing =
        route.plan.command && route.plan.command->is_engines && !proxy_.dialect->every_statement_has_result;
    const auto local = std::make_shared<LocalOperation>(executor, session->protocol, deadline, !gives_nothing);
    for (const std::string& warning : route.plan.warnings) local->Log(warning);
    if (route.plan.command) {
      const std::shared_ptr<Caller> caller = NewSessionCaller(proxy_, executor, session, request, route, local);
      const auto work = [&workbench = proxy_.workbench, local, caller, login = session->login,

                         command = std::make_shared<const Command>(*std::move(route.plan.command))] {
        local->Finish(workbench.Run(*command, login, *local, *caller));
      };
      if (!proxy_.commands.Start(work)) {
        local->Finish(absl::ResourceExhaustedError(
            absl::StrCat(CommandThreads::kMost, " of seam's statements are running already; try again later")));
      }
    } else {
      ResultSet explanation{{{"rewritten"}}, {{route.plan.explanation}}};
      local->Finish(std::move(explanation));
    }
    const std::string key = KeyOf(local->handle().id);
    proxy_.sessions.AddOperation(key, std::make_shared<Operation>(std::move(session), local));
    hs2::ExecuteResponse response;
    if (!request.run_async) response.status = ToWireStatus(co_await local->AwaitEnd());
    if (response.status.code == hs2::kSuccess) {
      response.__set_operation(local->handle());
    } else {
      proxy_.sessions.RemoveOperation(key);
    }
    co_await Reply(EncodeReply(header, response));
  }

  Async<void> RelayOperationCall(const MessageHeader& header, const std::string& call, const std::string& key,
                                 Operation& operation) {
    RelayedStatement& statement = operation.relayed;
    const auto fetch = header.method == "FetchResults" ? Decode<hs2::FetchRequest>(call) : std::nullopt;
    if (fetch && fetch->fetch_type == hs2::kFetchLog && !statement.warning.empty()) {
      hs2::FetchResponse response;
      response.__set_rows(EncodeRows({{{"operation_log"}}, {{std::exchange(statement.warning, "")}}}, 0, 1,
                                     operation.session->protocol));
      co_return co_await Reply(EncodeReply(header, response));
    }
    const bool fetches_rows = fetch && fetch->fetch_type != hs2::kFetchLog;
    if (fetches_rows && fetch->orientation != hs2::kFetchNext) co_await PinForRewind(statement);
    const std::shared_ptr<Pin> pin = statement.pin;
    const bool revoked = !pin->BeginCall();
    const absl::Cleanup end_call = [&pin] { pin->EndCall(); };
    if (revoked && fetches_rows) {
      const absl::Status stale = absl::AbortedError(
          "the table was reorganised while this result lay unfetched, so the rest of it is gone. Run the statement "
          "again.");
      co_return co_await Reply(EncodeFailure(header, stale));
    }

    if (fetches_rows && statement.edits.filters_rows())
      co_return co_await FetchFiltered(header, call, *fetch, operation);
    MessageHead reply = co_await Ask(call);
    if (header.method == "GetOperationStatus") {
      const auto polled = Inspect<hs2::OperationStatusResponse>(reply).value_or(hs2::OperationStatusResponse());
      if (polled.state == hs2::kStateFinished || hs2::HasFailed(polled.state))
        operation.NoteEnd(polled.state == hs2::kStateFinished);
      if (IsForgotten(polled.status)) proxy_.sessions.RemoveOperation(key);
    } else if (fetches_rows && reply.bytes.size() < kLongestEmptyBatch) {
      const auto batch = Inspect<hs2::FetchResponse>(reply).value_or(hs2::FetchResponse());
      if (batch.status.code == hs2::kSuccess && !batch.has_more_rows && IsEmpty(batch.rows))
        operation.NoteEnd(/*has_rows=*/false);
    } else if (header.method == "CloseOperation" ||
               (header.method == "CloseImpalaOperation" && Inspect<hs2::StatusResponse>(reply))) {
      proxy_.sessions.RemoveOperation(key);
    }
    co_await PassOn(header, std::move(reply), statement.edits);
  }

  // To a client an empty batch is the end, so one that seam has emptied is followed by the next at once.
  Async<void> FetchFiltered(const MessageHeader& header, std::string call, hs2::FetchRequest fetch,
                            Operation& operation) {
    while (true) {
      co_await engine_->channel().WriteMessage(call);
      std::string reply = co_await engine_->channel().ReadMessage(kLongestListing);
      std::optional<hs2::FetchResponse> batch = Decode<hs2::FetchResponse>(reply);
      if (batch && batch->status.code == hs2::kSuccess) operation.NoteEnd(/*has_rows=*/false);
      if (!batch || !operation.relayed.edits.Apply(batch->rows)) co_return co_await Reply(std::move(reply));
      if (!IsEmpty(batch->rows) && !(batch->rows.rows.empty() && batch->rows.columns.empty())) {
        co_return co_await Reply(EncodeReply(header, *batch));
      }
      fetch.orientation = hs2::kFetchNext;
      call = EncodeCall(header.method, fetch, header.sequence);
    }
  }

  // GetTables and GetColumns.
  void WatchListing(const MessageHeader& header, const std::string& session_key, const MessageHead& reply) {
    const auto pin = std::make_shared<Pin>(proxy_.workbench.site.catalog.snapshot(), WordSet());
    const std::shared_ptr<Session> session = proxy_.sessions.FindSession(session_key);
    const auto started = Inspect<hs2::ExecuteResponse>(reply);
    if (pin->snapshot().layouts().empty() || !session || !started || !started->__isset.operation) return;
    RowFilter filter =
        header.method == "GetTables" ? FilterGetTables(pin->snapshot()) : FilterGetColumns(pin->snapshot());
    const RelayedStatement listing{.pin = pin, .reads_while_fetched = false, .edits = {std::move(filter), pin}};
    proxy_.sessions.AddOperation(KeyOf(started->operation.id), std::make_shared<Operation>(session, nullptr, listing));
  }

  // Fetching from the start again may read the files again, which is sound only if they are still the table's.
  Async<void> PinForRewind(RelayedStatement& statement) {
    const std::shared_ptr<Pin> old = statement.pin;
    if (!old->released || !statement.reads_while_fetched) co_return;
    statement.pin = co_await AwaitPin(proxy_.workbench.site.traffic, old->words());
    statement.pin->finished = true;
    statement.pin->reads_lazily = old->reads_lazily.load();
    statement.pin->EndCall();
    for (const auto& [name, layout] : statement.pin->snapshot().layouts()) {
      if (old->words().MayMention(name.table) && old->snapshot().Find(name) != layout.get()) {
        statement.pin->RevokeIfIdleSince(absl::InfiniteFuture());
      }
    }
  }

  Async<MessageHead> Ask(const std::string& call) {
    co_await engine_->channel().WriteMessage(call);
    co_return co_await engine_->channel().ReadHead(kInspectedBytes);
  }

  Async<void> PassOn(MessageHead reply) {
    unanswered_.reset();
    return engine_->channel().Relay(std::move(reply), client_);
  }

  Async<void> PassOn(const MessageHeader& call, MessageHead reply, const ReplyEdits& edits) {
    std::optional<std::string> translated = reply.whole() ? TranslateReply(call, reply.bytes, edits) : std::nullopt;
    return translated ? Reply(*std::move(translated)) : PassOn(std::move(reply));
  }

  Async<void> Reply(std::string reply) {
    unanswered_.reset();
    co_await client_.WriteMessage(reply);
  }

  Proxy& proxy_;
  Channel client_;
  std::unique_ptr<EngineLink> engine_;
  std::optional<Credentials> credentials_;  // Those of a SASL login, on either side.
  bool in_handshake_ = false;
  std::optional<MessageHeader> unanswered_;
  std::set<std::string> opened_;
};

}  // namespace

Async<void> ServeConnection(Proxy& proxy, asio::ip::tcp::socket socket) {
  boost::system::error_code ignored;
  const asio::ip::tcp::endpoint peer = socket.remote_endpoint(ignored);
  Connection connection(proxy, std::move(socket));
  try {
    co_await connection.Serve();
  } catch (const std::exception& error) {
    LOG(WARNING) << "Closed the connection from " << peer << ": " << error.what();
  }
}

}  // namespace seam
