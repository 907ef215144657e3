#pragma once

#include <map>
#include <string>

namespace seam {

// What SASL PLAIN carries.
struct Credentials {
  std::string user;
  std::string password;
  std::string act_as;  // The authorisation identity; usually empty.
};

// Everything that it takes to open a session as somebody.
struct Login {
  Credentials credentials;
  std::map<std::string, std::string> configuration;

  // The user whose rights the engine applies.
  std::string EffectiveUser() const {
    for (const char* key : {"hive.server2.proxy.user", "impala.doas.user"}) {
      if (configuration.contains(key)) return configuration.at(key);
    }
    return credentials.user;
  }
};

}  // namespace seam
