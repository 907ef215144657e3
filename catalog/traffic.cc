#include "catalog/traffic.h"

#include <algorithm>

#include "absl/time/clock.h"

namespace seam {

Pin::Pin(std::shared_ptr<const Snapshot> snapshot, const WordSet& words)
    : snapshot_(std::move(snapshot)), words_(words) {}

bool Pin::MayBeWriting() const {
  return !finished && (words_.MayMention("insert") || words_.MayMention("load") || words_.MayMention("truncate"));
}

bool Pin::BeginCall() {
  const std::scoped_lock lock(mutex_);
  last_call_ = absl::InfiniteFuture();
  return !revoked_;
}

void Pin::EndCall() {
  const std::scoped_lock lock(mutex_);
  last_call_ = absl::Now();
}

bool Pin::RevokeIfIdleSince(absl::Time cutoff) {
  const std::scoped_lock lock(mutex_);
  revoked_ |= last_call_ <= cutoff;
  return revoked_;
}

bool Pin::IdleSince(absl::Time cutoff) const {
  const std::scoped_lock lock(mutex_);
  return last_call_ <= cutoff;
}

void Pin::set_operation(std::string operation) {
  const std::scoped_lock lock(mutex_);
  operation_ = std::move(operation);
}

std::string Pin::operation() const {
  const std::scoped_lock lock(mutex_);
  return operation_;
}

std::shared_ptr<Pin> Traffic::Enter(const WordSet& words) {
  // The snapshot is taken under the lock, so a job that commits and then looks for readers cannot miss this one.
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const Snapshot> snapshot = catalog_.snapshot();
  const auto is_named = [&](const TableName& table) {
    return words.MayMention(table.table) || words.MayMention(snapshot->RootOf(table).table);
  };
  if (std::ranges::any_of(held_, is_named)) return nullptr;
  if (pins_.size() >= prune_at_) {
    std::erase_if(pins_, [](const std::weak_ptr<Pin>& pin) { return pin.expired(); });
    prune_at_ = 2 * pins_.size() + 64;
  }
  auto pin = std::make_shared<Pin>(std::move(snapshot), words);
  pins_.push_back(pin);
  return pin;
}

std::vector<std::shared_ptr<Pin>> Traffic::StatementsOn(const TableName& table) {
  const std::shared_ptr<const Snapshot> snapshot = catalog_.snapshot();
  std::set<TableName> names = {table};
  if (const Layout* layout = snapshot->Find(snapshot->RootOf(table))) {
    names.insert(layout->name);
    names.insert(layout->views.begin(), layout->views.end());
    names.insert(layout->AllView());
  }
  std::vector<std::shared_ptr<Pin>> readers;
  const std::scoped_lock lock(mutex_);
  for (const std::weak_ptr<Pin>& weak : pins_) {
    std::shared_ptr<Pin> pin = weak.lock();
    if (pin && !pin->released &&
        std::ranges::any_of(names, [&](const TableName& name) { return pin->words().MayMention(name.table); })) {
      readers.push_back(std::move(pin));
    }
  }
  return readers;
}

void Traffic::Hold(const TableName& table) {
  const std::scoped_lock lock(mutex_);
  held_.insert(table);
}

void Traffic::Release(const TableName& table) {
  const std::scoped_lock lock(mutex_);
  held_.extract(table);
}

void Traffic::NoteChange(const TableName& table) {
  const std::scoped_lock lock(mutex_);
  changes_[table] = ++change_count_;
}

std::vector<TableName> Traffic::ChangesSince(int64_t& cursor) const {
  std::vector<TableName> tables;
  if (cursor == change_count_) return tables;
  const std::scoped_lock lock(mutex_);
  for (const auto& [table, count] : changes_) {
    if (count > cursor) tables.push_back(table);
  }
  cursor = change_count_;
  return tables;
}

}  // namespace seam
