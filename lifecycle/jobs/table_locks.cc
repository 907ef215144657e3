#include "lifecycle/jobs/table_locks.h"

namespace seam {

TableLocks::Ticket::Ticket(TableLocks& locks, TableName table) : locks_(locks), table_(std::move(table)) {
  const std::scoped_lock lock(locks_.mutex_);
  locks_.queues_[table_].push_back(this);
}

TableLocks::Ticket::~Ticket() {
  if (has_asked_peers_) locks_.peers_->Unlock(table_);
  const std::scoped_lock lock(locks_.mutex_);
  const auto queue = locks_.queues_.find(table_);
  queue->second.remove(this);
  if (queue->second.empty()) locks_.queues_.erase(queue);
}

bool TableLocks::Ticket::IsFirst() {
  {
    const std::scoped_lock lock(locks_.mutex_);
    if (locks_.queues_.at(table_).front() != this) return false;
  }
  has_asked_peers_ = locks_.peers_ != nullptr;
  return !has_asked_peers_ || locks_.peers_->TryLock(table_);
}

bool TableLocks::IsBusy(const TableName& table) const {
  const std::scoped_lock lock(mutex_);
  return queues_.contains(table) || (peers_ != nullptr && peers_->IsLocked(table));
}

}  // namespace seam
