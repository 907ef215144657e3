// The sessions and operations that pass through seam, by handle: a client may use a handle on any of its connections.
// For the I/O thread only.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "catalog/traffic.h"
#include "hs2_types.h"
#include "rewriter/context.h"
#include "server/reply_edits.h"
#include "wire/login.h"
#include "wire/protocol.h"

namespace seam {

class LocalOperation;

struct CurrentDatabase {
  std::string name;
  bool in_default_catalog = true;
};

struct Session {
  hs2::SessionHandle handle;
  int32_t protocol = hs2::kProtocolV6;
  Login login;

  // Asked of the engine when it is needed, and forgotten whenever a statement may change it. So it is right whether
  // `use:database`, a USE that succeeded or the engine's own default set it.
  std::optional<CurrentDatabase> database;
  int moving_statements = 0;  // Those that may change it and have not ended.

  Temporaries temporaries;
  bool may_read_lazily = false;
  int64_t changes_seen = 0;          // See Traffic::ChangesSince.
  std::set<TableName> stale_tables;  // Whose files the engine may have cached for this session.
  std::set<std::string> operations;
};

// A statement that the engine runs.
struct RelayedStatement {
  std::shared_ptr<Pin> pin;
  bool moves_database = false;
  bool reads_while_fetched = true;  // It may; false for statements that cannot.
  std::string warning;              // For the operation log.
  ReplyEdits edits;
};

struct Operation {
  std::shared_ptr<Session> session;
  std::shared_ptr<LocalOperation> local;  // If set, `relayed` is empty.
  RelayedStatement relayed;

  // The engine has said that the statement is over, one way or the other.
  void NoteEnd(bool has_rows);
};

class Sessions {
 public:
  // These return null for a handle that seam does not know.
  std::shared_ptr<Session> FindSession(const std::string& key) const;
  std::shared_ptr<Operation> FindOperation(const std::string& key) const;

  void AddSession(const std::string& key, std::shared_ptr<Session> session);
  void AddOperation(const std::string& key, std::shared_ptr<Operation> operation);

  // These free pins, and cancel seam's own work.
  void RemoveSession(const std::string& key);
  void RemoveOperation(const std::string& key);
  void Clear();

 private:
  absl::flat_hash_map<std::string, std::shared_ptr<Session>> sessions_;
  absl::flat_hash_map<std::string, std::shared_ptr<Operation>> operations_;
};

}  // namespace seam
