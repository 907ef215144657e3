#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace seam {

struct Address {
  // HOST:PORT, with an IPv6 host in brackets.
  static absl::StatusOr<Address> Parse(std::string_view text);
  std::string ToString() const;
  // By its spelling alone: localhost, 127.x.x.x or ::1.
  bool IsLoopback() const;

  std::string host;
  uint16_t port = 0;
};

}  // namespace seam
