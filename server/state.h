// The catalog and all that is kept beside it: in the state folder, or in PostgreSQL together with other replicas.
#pragma once

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "catalog/lease.h"
#include "lifecycle/jobs/workshop.h"
#include "server/config.h"

namespace seam {

class State {
 public:
  static absl::StatusOr<std::unique_ptr<State>> Open(const Config& config);

  Site& site() { return *site_; }

 private:
  absl::StatusOr<std::unique_ptr<Store>> OpenStore(const Config& config);

  Lease lease_;
  std::unique_ptr<Catalog> catalog_;
  std::unique_ptr<Journal> journal_;
  std::unique_ptr<Leftovers> leftovers_;
  std::unique_ptr<Traffic> traffic_;
  std::unique_ptr<Site> site_;
  std::unique_ptr<Peers> peers_;  // Its thread calls on all the others, so it goes first.
};

}  // namespace seam
