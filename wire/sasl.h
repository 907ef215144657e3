// The SASL PLAIN handshake of Thrift's SASL transport, from either end. Failures throw WireError.
#pragma once

#include <cstdint>
#include <string_view>

#include "wire/channel.h"
#include "wire/login.h"

namespace seam {

// The first byte that a SASL client sends, and the first of a bare Thrift message.
inline constexpr uint8_t kSaslFirstByte = 0x01;
inline constexpr uint8_t kThriftFirstByte = 0x80;

// As the server: read the login, then accept or reject it.
Async<Credentials> ReadSaslLogin(Channel& client);
Async<void> AcceptSaslLogin(Channel& client);
Async<void> RejectSaslLogin(Channel& client, std::string_view reason);

// As the client. A refusal throws with the server's reason.
Async<void> SendSaslLogin(Channel& server, const Credentials& credentials);

}  // namespace seam
