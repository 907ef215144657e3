// The logins that have succeeded over HTTP, where every request must prove its user anew. For the I/O thread only.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "absl/time/time.h"
#include "wire/login.h"

namespace seam {

class Cookies {
 public:
  static constexpr std::string_view kName = "hive.server2.auth";
  static constexpr absl::Duration kLifetime = absl::Hours(24);

  // The secret for the cookie.
  std::string Issue(const Credentials& credentials);
  // By the value of a Cookie header. Null if it has none that holds.
  const Credentials* FindByCookie(std::string_view header) const;
  // Whether these were checked a moment ago. It spares the directory a bind for each call of a client without cookies.
  bool IsRecent(const Credentials& credentials) const;
  void Clear();

 private:
  struct Entry {
    std::string secret;
    absl::Time checked;
  };

  std::map<Credentials, Entry> entries_;
  std::map<std::string, Credentials, std::less<>> by_secret_;
};

}  // namespace seam
