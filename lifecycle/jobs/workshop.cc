#include "lifecycle/jobs/workshop.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace seam {
absl::Time Observer::Now() const { return absl::Now(); }

void Observer::Pause() { absl::SleepFor(absl::Milliseconds(50)); }

absl::Status Workshop::Audit(AuditRecord record) const {
  record.user = user;
  record.statement = statement;
  return site.audit(record);
}

absl::Status Workshop::CheckCancelled() const {
  return observer.IsCancelled() ? absl::CancelledError("cancelled") : absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<TableLocks::Ticket>> Workshop::Lock(const TableName& table) const {
  auto ticket = std::make_unique<TableLocks::Ticket>(site.locks, table);
  for (bool first = true; !ticket->IsFirst(); first = false) {
    if (first) observer.Log(absl::StrCat("Waiting for another job on ", table));
    ABSL_RETURN_IF_ERROR(CheckCancelled());
    observer.Pause();
  }
  return ticket;
}

absl::StatusOr<Layout> Workshop::LayoutOf(const TableName& table) const {
  const std::shared_ptr<const Snapshot> snapshot = site.catalog.snapshot();
  if (const Layout* layout = snapshot->Find(table)) return *layout;
  return absl::FailedPreconditionError(
      absl::StrCat("it has no partition policy. Enrol it with ALTER TABLE ", table, " SET PARTITION POLICY (...)"));
}

absl::Status Workshop::CheckCurrent(const TableName& table) const {
  if (site.catalog.snapshot()->Find(table) == nullptr) return absl::OkStatus();
  const absl::StatusOr<TableInfo> described = warehouse.Describe(table);
  if (!described.ok()) return absl::IsNotFound(described.status()) ? absl::OkStatus() : described.status();
  // Read last, since a mark is written after its commit.
  const absl::StatusOr<Layout> layout = LayoutOf(table);
  return layout.ok() && layout->IsBehind(*described) ? StaleCatalog() : absl::OkStatus();
}

absl::StatusOr<Storage*> Workshop::RequireStorage(const Location& location, const Location& root) const {
  ABSL_ASSIGN_OR_RETURN(Storage* const storage, storages.For(location, root));
  if (storage != nullptr) return storage;
  return absl::FailedPreconditionError(
      absl::StrCat("seam cannot reach the files in ", location, ". ",
                   location.is_local()
                       ? "Run it where it can write to the engine's disk; see storage.local_disk in its configuration"
                       : "It moves files on local disk and on HDFS; see [[storage.webhdfs]] in its configuration"));
}

absl::StatusOr<bool> Workshop::AwaitStatements(const TableName& table, absl::Duration patience,
                                               absl::FunctionRef<bool(const Pin&)> in_the_way) const {
  std::optional<bool> lazy;
  const auto has_let_go = [&](Pin& pin) -> absl::StatusOr<bool> {
    if (!in_the_way(pin)) return true;
    if (!pin.finished && pin.IdleSince(absl::Now() - kQuietClient)) {
      ABSL_ASSIGN_OR_RETURN(const bool running, warehouse.IsRunning(pin.operation()));
      if (!running) pin.finished = true;
    }
    if (!pin.finished) return false;
    if (!lazy) {
      ABSL_ASSIGN_OR_RETURN(lazy, warehouse.ReadsLazily());
    }
    return (lazy == false && !pin.reads_lazily) || pin.RevokeIfIdleSince(absl::Now() - site.config.idle_cursor_timeout);
  };
  const absl::Time deadline = observer.Now() + patience;
  for (bool first = true;; first = false) {
    int waiting = 0;
    ABSL_ASSIGN_OR_RETURN(const auto pins, site.traffic.StatementsOn(table));
    for (const std::shared_ptr<Pin>& pin : pins) {
      ABSL_ASSIGN_OR_RETURN(const bool done, has_let_go(*pin));
      waiting += done ? 0 : 1;
    }
    if (waiting == 0 || observer.Now() >= deadline) return waiting == 0;
    if (first) observer.Log(absl::StrCat("Waiting for ", waiting, " earlier statement(s) on ", table));
    ABSL_RETURN_IF_ERROR(CheckCancelled());
    observer.Pause();
  }
}

absl::Status Workshop::Advance(Job& job, std::string_view step, std::optional<std::string> plan, Change change) const {
  Job next = job;
  next.step = step;
  next.updated = observer.Now();
  if (step != job.step) next.stepped = next.updated;
  ABSL_RETURN_IF_ERROR(site.journal.Save(next, std::move(change), std::move(plan)));
  job = std::move(next);
  observer.Follow(job);
  return absl::OkStatus();
}

absl::Status StaleCatalog() {
  return absl::FailedPreconditionError(
      "this seam's catalog is older than the layout that is recorded on the table. Run seam admin catalog rebuild, or "
      "SET PARTITION POLICY on the table");
}

Location WorkFolder(const Location& root, std::string_view purpose, const Job& job) {
  return root / absl::StrCat("_seam/", purpose, "_", job.id);
}

}  // namespace seam
