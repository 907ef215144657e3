#include "catalog/coordination/pin_registry.h"

#include <algorithm>

#include "absl/status/status_macros.h"
#include "absl/time/clock.h"

namespace seam {

Pin::Pin(std::shared_ptr<const Snapshot> snapshot, const WordSet& words)
    : snapshot_(std::move(snapshot)), words_(words) {}

Pin::~Pin() { Finish(/*releases=*/true); }

void Pin::Finish(bool releases) {
  finished = true;
  if (releases) released = true;
  if (ChangeSignal* const signal = watcher_) signal->Notify();
}

void Pin::NotifyOnEnd(ChangeSignal& signal) {
  // A copy of another replica's pin goes after each look, which says nothing about its statement.
  const std::scoped_lock lock(mutex_);
  if (!is_copy_) watcher_ = &signal;
}

WordSet Pin::words() const {
  const std::scoped_lock lock(mutex_);
  return words_;
}

void Pin::Narrow(const WordSet& words) {
  const std::scoped_lock lock(mutex_);
  words_ = words;
}

bool Pin::MayBeWriting() const {
  const std::scoped_lock lock(mutex_);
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
  revoked_ |= !is_copy_ && last_call_ <= cutoff;
  return revoked_;
}

bool Pin::IdleSince(absl::Time cutoff) const {
  const std::scoped_lock lock(mutex_);
  return last_call_ <= cutoff;
}

void Pin::BecomeCopy(bool is_quiet) {
  const std::scoped_lock lock(mutex_);
  is_copy_ = true;
  if (is_quiet) last_call_ = absl::InfinitePast();
}

void Pin::set_operation(std::string operation) {
  const std::scoped_lock lock(mutex_);
  operation_ = std::move(operation);
}

std::string Pin::operation() const {
  const std::scoped_lock lock(mutex_);
  return operation_;
}

std::shared_ptr<Pin> PinRegistry::Enter(const WordSet& words, TableName* held) {
  // The snapshot is taken under the lock, so a job that commits and then looks for readers cannot miss this one.
  const std::scoped_lock lock(mutex_);
  // A lease begins after the snapshot has been brought up to date, so it is looked at first.
  const int64_t term = catalog_.term();
  std::shared_ptr<const Snapshot> snapshot = catalog_.snapshot();
  const auto is_named = [&](const TableName& table) {
    const bool named = words.MayMention(table.table) || words.MayMention(snapshot->RootOf(table).table);
    if (named && held != nullptr) *held = table;
    return named;
  };
  if (std::ranges::any_of(held_, is_named)) return nullptr;
  if (term != 0 && std::ranges::any_of(held_elsewhere_, is_named)) return nullptr;
  if (pins_.size() >= prune_at_) {
    std::erase_if(pins_, [](const std::weak_ptr<Pin>& pin) { return pin.expired(); });
    prune_at_ = 2 * pins_.size() + 64;
  }
  auto pin = std::make_shared<Pin>(std::move(snapshot), words);
  pin->term = term;
  pins_.push_back(pin);
  return pin;
}

bool PinRegistry::IsBacked(const Pin& pin) const {
  return catalog_.peers() == nullptr || (pin.term != 0 && pin.term == catalog_.peers()->term());
}

std::vector<std::shared_ptr<Pin>> PinRegistry::Statements() const {
  std::vector<std::shared_ptr<Pin>> pins;
  const std::scoped_lock lock(mutex_);
  for (const std::weak_ptr<Pin>& weak : pins_) {
    if (std::shared_ptr<Pin> pin = weak.lock(); pin && !pin->released) pins.push_back(std::move(pin));
  }
  return pins;
}

absl::StatusOr<std::vector<std::shared_ptr<Pin>>> PinRegistry::StatementsOn(const TableName& table) {
  const std::shared_ptr<const Snapshot> snapshot = catalog_.snapshot();
  std::set<TableName> names = {table};
  if (const Layout* layout = snapshot->Find(snapshot->RootOf(table))) {
    names.insert({layout->name, layout->StoredName()});
    names.insert(layout->views.begin(), layout->views.end());
    names.insert(layout->AllView());
  }
  std::vector<std::shared_ptr<Pin>> pins;
  if (catalog_.peers() != nullptr) {
    ABSL_ASSIGN_OR_RETURN(pins, catalog_.peers()->Pins(table));
  }
  std::ranges::move(Statements(), std::back_inserter(pins));
  std::erase_if(pins, [&names](const std::shared_ptr<Pin>& pin) {
    return std::ranges::none_of(names, [&pin](const TableName& name) { return pin->words().MayMention(name.table); });
  });
  return pins;
}

void PinRegistry::Hold(const TableName& table) {
  std::unique_lock lock(mutex_);
  held_.insert(table);
  lock.unlock();
  if (catalog_.peers() != nullptr) catalog_.peers()->Hold(table);
}

void PinRegistry::Release(const TableName& table) {
  std::unique_lock lock(mutex_);
  held_.extract(table);
  const bool is_free = !held_.contains(table);
  lock.unlock();
  if (is_free && catalog_.peers() != nullptr) catalog_.peers()->Release(table);
  catalog_.changes().Notify();
}

void PinRegistry::SetHeldElsewhere(std::set<TableName> tables) {
  std::unique_lock lock(mutex_);
  if (held_elsewhere_ == tables) return;
  held_elsewhere_ = std::move(tables);
  lock.unlock();
  catalog_.changes().Notify();
}

void PinRegistry::NoteChange(const TableName& table) {
  NoteChangeHere(table);
  if (catalog_.peers() != nullptr) catalog_.peers()->NoteChange(table);
}

void PinRegistry::NoteChangeHere(const TableName& table) {
  const std::scoped_lock lock(mutex_);
  changes_[table] = ++change_count_;
}

std::vector<TableName> PinRegistry::ChangesSince(int64_t& cursor) const {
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
