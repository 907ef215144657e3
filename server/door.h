// The configuration in force, with the files that it names loaded. Immutable: a reload makes another.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "server/config.h"
#include "wire/login.h"

namespace seam {

struct Door {
  static absl::StatusOr<std::shared_ptr<const Door>> Load(Config config);

  // What seam signs in to an engine with on behalf of `caller`, whose login has succeeded.
  Credentials TowardEngine(const Credentials& caller) const;
  // Makes the settings of a new session tell the engine whom it is for. `acts_as` is the user that the transport names,
  // if any. Fails if the caller may not act for the user that it or the settings name.
  absl::Status NameUser(const Credentials& caller, const std::string& acts_as,
                        std::map<std::string, std::string>& settings) const;
  // For background work that `author` has asked for, less its engine.
  Login JobLogin(const std::string& author) const;

  Config config;
  std::shared_ptr<TlsContext> tls;
  std::shared_ptr<const Keytab> keytab;
};

}  // namespace seam
