#include "lifecycle/storage/http_client.h"

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <boost/url.hpp>
#include <chrono>
#include <cstdint>
#include <map>

#include "absl/strings/str_cat.h"

namespace seam {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;

constexpr std::chrono::seconds kConnectTimeout(10);
constexpr std::chrono::seconds kCallTimeout(120);
constexpr uint64_t kLongestBody = uint64_t{256} << 20;

}  // namespace

class HttpClient::State {
 public:
  explicit State(std::string ca_file) : ca_file_(std::move(ca_file)) {}

  // Throws boost::system::system_error.
  HttpResponse Send(const boost::urls::url_view& url, const http::request<http::string_body>& request) {
    const std::string origin(url.encoded_origin());
    auto kept = connections_.extract(origin);
    std::unique_ptr<Stream> stream = kept ? std::move(kept.mapped()) : Connect(url);
    stream->next_layer().expires_after(kCallTimeout);
    http::response_parser<http::string_body> parser;
    parser.body_limit(kLongestBody);
    beast::flat_buffer buffer;
    const auto exchange = [&](auto& layer) {
      Wait([&](auto done) { http::async_write(layer, request, done); });
      Wait([&](auto done) { http::async_read(layer, buffer, parser, done); });
    };
    if (url.scheme_id() == boost::urls::scheme::https) {
      exchange(*stream);
    } else {
      exchange(stream->next_layer());
    }
    http::response<http::string_body> response = parser.release();
    if (response.keep_alive()) connections_[origin] = std::move(stream);
    return {response.result_int(), std::string(response[http::field::location]), std::move(response.body())};
  }

 private:
  using Stream = asio::ssl::stream<beast::tcp_stream>;

  // Only asynchronous operations have time limits.
  template <typename Start>
  void Wait(Start start) {
    beast::error_code result;
    start([&result](beast::error_code error, const auto&...) { result = error; });
    io_.restart();
    io_.run();
    if (result) throw boost::system::system_error(result);
  }

  std::unique_ptr<Stream> Connect(const boost::urls::url_view& url) {
    const bool secure = url.scheme_id() == boost::urls::scheme::https;
    if (secure && !trust_loaded_) {
      ca_file_.empty() ? tls_.set_default_verify_paths() : tls_.load_verify_file(ca_file_);
      trust_loaded_ = true;
    }
    const std::string host = url.host_address();
    const auto endpoints = asio::ip::tcp::resolver(io_).resolve(host, url.has_port() ? url.port() : url.scheme());
    auto stream = std::make_unique<Stream>(io_, tls_);
    stream->next_layer().expires_after(kConnectTimeout);
    Wait([&](auto done) { stream->next_layer().async_connect(endpoints, done); });
    stream->next_layer().socket().set_option(asio::ip::tcp::no_delay(true));
    if (secure) {
      SSL_set_tlsext_host_name(stream->native_handle(), host.c_str());
      stream->set_verify_mode(asio::ssl::verify_peer);
      stream->set_verify_callback(asio::ssl::host_name_verification(host));
      Wait([&](auto done) { stream->async_handshake(Stream::client, done); });
    }
    return stream;
  }

  std::string ca_file_;
  bool trust_loaded_ = false;
  asio::io_context io_{1};
  asio::ssl::context tls_{asio::ssl::context::tls_client};
  std::map<std::string, std::unique_ptr<Stream>> connections_;
};

HttpClient::HttpClient(std::string ca_file) : state_(std::make_unique<State>(std::move(ca_file))) {}

HttpClient::~HttpClient() = default;

absl::StatusOr<HttpResponse> HttpClient::Send(std::string_view method, std::string_view url, std::string_view body,
                                              std::string_view authorization) {
  const auto parsed = boost::urls::parse_uri(url);
  if (!parsed) return absl::InvalidArgumentError(absl::StrCat("'", url, "' is not a URL"));
  http::request<http::string_body> request(http::string_to_verb(method), parsed->encoded_target(), 11, body);
  request.set(http::field::host, parsed->encoded_host_and_port());
  request.set(http::field::user_agent, "seam");
  request.set(http::field::content_type, "application/octet-stream");
  request.set("X-XSRF-HEADER", "seam");
  if (!authorization.empty()) request.set(http::field::authorization, authorization);
  request.prepare_payload();
  try {
    return state_->Send(*parsed, request);
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError(absl::StrCat(std::string(parsed->encoded_origin()), ": ", error.code().message()));
  }
}

std::string HostOfUrl(std::string_view url) {
  const auto parsed = boost::urls::parse_uri(url);
  return parsed ? parsed->host_address() : "";
}

std::string UrlEncodePath(std::string_view path) {
  return boost::urls::encode(path, boost::urls::unreserved_chars + '/' + '=');
}

std::string UrlEncodeValue(std::string_view value) { return boost::urls::encode(value, boost::urls::unreserved_chars); }

}  // namespace seam
