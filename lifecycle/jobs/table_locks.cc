#include "lifecycle/jobs/table_locks.h"

namespace seam {

TableLocks::Ticket::Ticket(TableLocks& locks, TableName table) : locks_(locks), table_(std::move(table)) {
  const std::scoped_lock lock(locks_.mutex_);
  locks_.queues_[table_].push_back(this);
}

TableLocks::Ticket::~Ticket() {
  const std::scoped_lock lock(locks_.mutex_);
  const auto queue = locks_.queues_.find(table_);
  queue->second.remove(this);
  if (queue->second.empty()) locks_.queues_.erase(queue);
}

bool TableLocks::Ticket::IsFirst() const {
  const std::scoped_lock lock(locks_.mutex_);
  return locks_.queues_.at(table_).front() == this;
}

bool TableLocks::IsBusy(const TableName& table) const {
  const std::scoped_lock lock(mutex_);
  return queues_.contains(table);
}

}  // namespace seam
