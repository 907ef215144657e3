// A blocking HTTP and HTTPS client that keeps its connections open. One thread at a time.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace seam {

struct HttpResponse {
  unsigned status = 0;
  std::string location;
  std::string body;
};

class HttpClient {
 public:
  // Certificates are always verified: against `ca_file`, or the system's authorities if it is empty.
  explicit HttpClient(std::string ca_file);
  ~HttpClient();

  // Unavailable if the server cannot be reached or does not answer; it may then have carried the request out.
  absl::StatusOr<HttpResponse> Send(std::string_view method, std::string_view url, std::string_view body = "",
                                    std::string_view authorization = "");

 private:
  class State;
  std::unique_ptr<State> state_;
};

// Empty if it is no URL.
std::string HostOfUrl(std::string_view url);

// Percent-encodes all but unreserved characters, "/" and "=".
std::string UrlEncodePath(std::string_view path);
std::string UrlEncodeValue(std::string_view value);

}  // namespace seam
