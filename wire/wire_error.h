#pragma once

#include <stdexcept>

namespace seam {

// Ends a connection: the peer is gone, or what it sent cannot be understood. The coroutines of wire/ throw it, and
// whoever owns the connection catches it. A statement that merely fails is an absl::Status.
class WireError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The peer could not be reached, so nothing has been sent to it.
class Unreachable : public WireError {
 public:
  using WireError::WireError;
};

// The peer did not take the login.
class LoginRefused : public WireError {
 public:
  using WireError::WireError;
};

}  // namespace seam
