#include "server/sessions.h"

#include <algorithm>
#include <utility>

#include "server/local_operation.h"

namespace seam {

Async<std::unique_ptr<EngineLink>> LinkPool::Take(const Login& login) {
  const auto found = std::ranges::find(links_, login.engine, &EngineLink::engine);
  if (found == links_.end()) co_return co_await EngineLink::Connect(login.engine, login.credentials);
  std::unique_ptr<EngineLink> link = std::move(*found);
  links_.erase(found);
  co_return link;
}

std::unique_ptr<EngineLink> LinkPool::TakeAny() {
  const auto found = std::ranges::find_if(links_, [](const auto& link) { return !link->engine()->is_draining; });
  if (found == links_.end()) return nullptr;
  std::unique_ptr<EngineLink> link = std::move(*found);
  links_.erase(found);
  return link;
}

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

std::vector<std::string> Sessions::Select(absl::FunctionRef<bool(const Session&)> wanted) const {
  std::vector<std::string> keys;
  for (const auto& [key, session] : sessions_) {
    if (wanted(*session)) keys.push_back(key);
  }
  return keys;
}

bool Sessions::IsAtWork(const Session& session) const {
  return session.calls > 0 || std::ranges::any_of(session.operations, [this](const std::string& key) {
           const Operation& operation = *operations_.at(key);
           return operation.local ? !operation.local->has_ended() : !operation.relayed.pin->finished;
         });
}

}  // namespace seam
