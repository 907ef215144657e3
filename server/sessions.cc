#include "server/sessions.h"

#include <utility>

#include "server/local_operation.h"

namespace seam {

void Operation::NoteEnd(bool has_rows) {
  if (std::exchange(relayed.moves_database, false)) {
    --session->moving_statements;
    session->database.reset();
  }
  if (!relayed.pin) return;
  relayed.pin->finished = true;
  if (!has_rows || !relayed.reads_while_fetched) relayed.pin->released = true;
}

std::shared_ptr<Session> Sessions::FindSession(const std::string& key) const {
  const auto found = sessions_.find(key);
  return found == sessions_.end() ? nullptr : found->second;
}

std::shared_ptr<Operation> Sessions::FindOperation(const std::string& key) const {
  const auto found = operations_.find(key);
  return found == operations_.end() ? nullptr : found->second;
}

void Sessions::AddSession(const std::string& key, std::shared_ptr<Session> session) {
  sessions_[key] = std::move(session);
}

void Sessions::AddOperation(const std::string& key, std::shared_ptr<Operation> operation) {
  operation->session->operations.insert(key);
  operations_[key] = std::move(operation);
}

void Sessions::RemoveSession(const std::string& key) {
  const auto node = sessions_.extract(key);
  if (!node) return;
  for (const std::string& operation : std::exchange(node.mapped()->operations, {})) RemoveOperation(operation);
}

void Sessions::RemoveOperation(const std::string& key) {
  const auto node = operations_.extract(key);
  if (!node) return;
  Operation& operation = *node.mapped();
  operation.session->operations.erase(key);
  operation.NoteEnd(/*has_rows=*/false);
  if (operation.local) operation.local->Cancel();
}

void Sessions::Clear() {
  while (!operations_.empty()) RemoveOperation(std::string(operations_.begin()->first));
  sessions_.clear();
}

}  // namespace seam
