#include "wire/address.h"

#include <arpa/inet.h>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace seam {

absl::StatusOr<Address> Address::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool bracketed = absl::ConsumePrefix(&host, "[") && absl::ConsumeSuffix(&host, "]");
  uint32_t port = 0;
  if (colon == std::string_view::npos || host.empty() || (!bracketed && host.find_first_of(":/ ") != host.npos) ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) || port > UINT16_MAX) {
    return absl::InvalidArgumentError("expected HOST:PORT, such as 127.0.0.1:10000");
  }
  return Address{std::string(host), static_cast<uint16_t>(port)};
}

std::string Address::ToString() const {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port) : absl::StrCat(host, ":", port);
}

bool Address::IsLoopback() const {
  in_addr parsed{};
  return host == "localhost" || host == "::1" ||
         (inet_pton(AF_INET, host.c_str(), &parsed) == 1 && host.starts_with("127."));
}

}  // namespace seam
