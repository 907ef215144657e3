#include "wire/sasl.h"

#include <boost/endian/conversion.hpp>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "wire/wire_error.h"

namespace seam {
namespace {

enum class Step : uint8_t { kStart = 1, kOk = 2, kBad = 3, kError = 4, kComplete = 5 };

constexpr size_t kLongestPayload = size_t{64} << 10;
constexpr std::string_view kNul{"\0", 1};

struct Negotiation {
  Step step;
  std::string payload;
};

std::string Encode(Step step, std::string_view payload) {
  std::string header(5, static_cast<char>(step));
  boost::endian::store_big_u32(reinterpret_cast<uint8_t*>(header.data() + 1), static_cast<uint32_t>(payload.size()));
  return absl::StrCat(header, payload);
}

Async<Negotiation> Read(Channel& channel) {
  const std::string header = co_await channel.ReadRaw(5);
  const auto step = static_cast<Step>(header.front());
  const size_t size = boost::endian::load_big_u32(reinterpret_cast<const uint8_t*>(header.data() + 1));
  if (step < Step::kStart || step > Step::kComplete || size > kLongestPayload) {
    throw WireError("malformed SASL handshake");
  }
  std::string payload = co_await channel.ReadRaw(size);
  co_return Negotiation{step, std::move(payload)};
}

}  // namespace

Async<Credentials> ReadSaslLogin(Channel& client) {
  const Negotiation start = co_await Read(client);
  const Negotiation response = co_await Read(client);
  if (start.payload != "PLAIN") {
    throw WireError(absl::StrCat("the SASL mechanism ", absl::CHexEscape(start.payload.substr(0, 20)),
                                 " is not supported; use PLAIN (auth=NONE or LDAP) or NOSASL"));
  }
  const std::vector<std::string> fields = absl::StrSplit(response.payload, kNul);
  if ((response.step != Step::kOk && response.step != Step::kComplete) || fields.size() != 3) {
    throw WireError("malformed SASL PLAIN login");
  }
  co_return Credentials{.user = fields[1], .password = fields[2], .act_as = fields[0]};
}

Async<void> AcceptSaslLogin(Channel& client) {
  const std::string message = Encode(Step::kComplete, "");
  co_await client.WriteRaw(message);
  client.StartFrames();
}

Async<void> RejectSaslLogin(Channel& client, std::string_view reason) {
  const std::string message = Encode(Step::kBad, reason);
  co_await client.WriteRaw(message);
}

Async<void> SendSaslLogin(Channel& server, const Credentials& credentials) {
  const std::string message =
      Encode(Step::kStart, "PLAIN") +
      Encode(Step::kOk, absl::StrCat(credentials.act_as, kNul, credentials.user, kNul, credentials.password));
  co_await server.WriteRaw(message);
  const Negotiation verdict = co_await Read(server);
  if (verdict.step != Step::kComplete) throw WireError(absl::StrCat("the engine refused the login: ", verdict.payload));
  server.StartFrames();
}

}  // namespace seam
