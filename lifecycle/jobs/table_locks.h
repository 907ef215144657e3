// One job a table among all replicas, and within each first come first served. Thread-safe.
#pragma once

#include <list>
#include <map>
#include <mutex>

#include "catalog/peers.h"
#include "catalog/table.h"

namespace seam {

class TableLocks {
 public:
  // A place in a table's queue, given up when it is destroyed.
  class Ticket {
   public:
    Ticket(TableLocks& locks, TableName table);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    bool IsFirst();

   private:
    TableLocks& locks_;
    TableName table_;
    bool has_asked_peers_ = false;
  };

  // Null without replicas.
  explicit TableLocks(Peers* peers) : peers_(peers) {}

  bool IsBusy(const TableName& table) const;

 private:
  Peers* const peers_;
  mutable std::mutex mutex_;
  std::map<TableName, std::list<const Ticket*>> queues_;
};

}  // namespace seam
