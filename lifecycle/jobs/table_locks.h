// One job a table, first come first served. Thread-safe.
#pragma once

#include <list>
#include <map>
#include <mutex>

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

    bool IsFirst() const;

   private:
    TableLocks& locks_;
    TableName table_;
  };

  bool IsBusy(const TableName& table) const;

 private:
  mutable std::mutex mutex_;
  std::map<TableName, std::list<const Ticket*>> queues_;
};

}  // namespace seam
