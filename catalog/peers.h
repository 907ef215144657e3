// The other replicas on a shared catalog, and this one's standing among them. docs/replicas.md has the protocol.
// Thread-safe. Only term() and IsLocked() may be called on the I/O thread; the rest wait for the catalog's server.
//
// What cannot be done before the lease ends is left undone, since all work that relies on it is fenced from then on.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "catalog/table.h"

namespace seam {

class Pin;

inline absl::Status CutOff() {
  return absl::UnavailableError(
      "this replica has lost its lease on the catalog, so it cannot vouch for enrolled tables. Try again, or use "
      "another replica. If the statement was a write that had begun, check what it wrote");
}

class Peers {
 public:
  virtual ~Peers() = default;

  // Names the present lease. 0 while there is none.
  virtual int64_t term() const = 0;
  // Null without a lease. No new lease is taken while one of these lives, so work never spans two.
  virtual std::shared_ptr<const void> BeginWork() = 0;

  // These return once every replica knows: of all commits so far, of a hold, of a change of files.
  virtual void Sync() = 0;
  virtual void Hold(const TableName& table) = 0;
  virtual void Release(const TableName& table) = 0;
  virtual void NoteChange(const TableName& table) = 0;
  // Copies of the other replicas' pins, made after they had learnt of all commits so far. One that is older than the
  // table's layout shows no layout at all, which is in every job's way.
  virtual absl::StatusOr<std::vector<std::shared_ptr<Pin>>> Pins(const TableName& table) = 0;

  // After a success, the catalog shows all that the lock's earlier owners committed.
  virtual bool TryLock(const TableName& table) = 0;
  virtual void Unlock(const TableName& table) = 0;
  // By another replica, a moment ago.
  virtual bool IsLocked(const TableName& table) const = 0;
};

}  // namespace seam
