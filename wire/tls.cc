#include "wire/tls.h"

#include <array>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "wire/wire_error.h"

namespace seam {

namespace asio = boost::asio;
namespace ssl = asio::ssl;

struct TlsContext {
  ssl::context context;
};

namespace {

// Up to this size, a head and its bytes go in one record.
constexpr size_t kLongestJoined = size_t{16} << 10;

class TlsPipe : public Pipe {
 public:
  TlsPipe(Pipe& tcp, Tls tls)
      : tls_(std::move(tls)), stream_(std::move(tcp.socket()), tls_->context), peer_(tcp.peer()) {}

  // The name is the certificate's, whether it is a host's or an address.
  void Expect(const std::string& host) {
    boost::system::error_code is_name;
    asio::ip::make_address(host, is_name);
    SSL* const handle = stream_.native_handle();
    if (is_name) SSL_set_tlsext_host_name(handle, host.c_str());
    const int set = is_name ? SSL_set1_host(handle, host.c_str())
                            : X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(handle), host.c_str());
    if (set != 1) throw WireError(absl::StrCat("cannot verify the name ", host));
  }

  Async<void> Shake(ssl::stream_base::handshake_type role) {
    const auto [error] = co_await stream_.async_handshake(role, asio::as_tuple);
    if (!error) co_return;
    const auto verdict = SSL_get_verify_result(stream_.native_handle());
    throw WireError(absl::StrCat("no TLS with ", peer_, ": ",
                                 verdict == X509_V_OK ? error.message() : X509_verify_cert_error_string(verdict)));
  }

  Async<size_t> ReadSome(std::span<char> buffer) override {
    if (has_ended_) co_return 0;
    const auto [error, size] = co_await stream_.async_read_some(asio::buffer(buffer), asio::as_tuple);
    has_ended_ = error && error != asio::error::operation_aborted;
    co_return CheckRead(*this, error, size);
  }

  Async<void> Write(std::string_view head, std::string_view bytes, bool /*is_last*/) override {
    const std::string start = absl::StrCat(head, bytes.substr(0, head.empty() ? 0 : kLongestJoined));
    const std::array<asio::const_buffer, 2> buffers = {asio::buffer(start),
                                                       asio::buffer(bytes.substr(start.size() - head.size()))};
    const auto [error, written] = co_await asio::async_write(stream_, buffers, asio::as_tuple);
    CheckWritten(*this, error);
  }

  asio::ip::tcp::socket& socket() override { return stream_.next_layer(); }
  const std::string& peer() const override { return peer_; }

 private:
  const Tls tls_;
  ssl::stream<asio::ip::tcp::socket> stream_;
  const std::string peer_;
  bool has_ended_ = false;
};

absl::StatusOr<Tls> Load(ssl::context::method method, std::string_view files,
                         absl::FunctionRef<void(ssl::context&)> configure) {
  try {
    auto tls = std::make_shared<TlsContext>(ssl::context(method));
    SSL_CTX_set_min_proto_version(tls->context.native_handle(), TLS1_2_VERSION);
    SSL_CTX_set_options(tls->context.native_handle(), SSL_OP_NO_RENEGOTIATION);
    configure(tls->context);
    return tls;
  } catch (const boost::system::system_error& error) {
    return absl::InvalidArgumentError(absl::StrCat("cannot use ", files, ": ", error.code().message()));
  }
}

}  // namespace

absl::StatusOr<Tls> LoadServerTls(const std::string& chain_file, const std::string& key_file) {
  return Load(ssl::context::tls_server, absl::StrCat(chain_file, " with ", key_file), [&](ssl::context& context) {
    // Otherwise OpenSSL asks on the terminal for an encrypted key's password.
    context.set_password_callback([](size_t /*longest*/, ssl::context::password_purpose /*purpose*/) { return ""; });
    context.use_certificate_chain_file(chain_file);
    context.use_private_key_file(key_file, ssl::context::pem);
    if (SSL_CTX_check_private_key(context.native_handle()) == 1) return;
    throw boost::system::system_error(static_cast<int>(ERR_get_error()), asio::error::get_ssl_category());
  });
}

absl::StatusOr<Tls> LoadClientTls(const std::string& ca_file) {
  return Load(ssl::context::tls_client, ca_file, [&ca_file](ssl::context& context) {
    ca_file.empty() ? context.set_default_verify_paths() : context.load_verify_file(ca_file);
    context.set_verify_mode(ssl::verify_peer);
  });
}

Async<std::unique_ptr<Pipe>> AcceptTls(std::unique_ptr<Pipe> tcp, Tls tls) {
  auto pipe = std::make_unique<TlsPipe>(*tcp, std::move(tls));
  co_await pipe->Shake(ssl::stream_base::server);
  co_return pipe;
}

Async<std::unique_ptr<Pipe>> ConnectTls(std::unique_ptr<Pipe> tcp, Tls tls, std::string host) {
  auto pipe = std::make_unique<TlsPipe>(*tcp, std::move(tls));
  pipe->Expect(host);
  co_await pipe->Shake(ssl::stream_base::client);
  co_return pipe;
}

}  // namespace seam
