#include "lifecycle/jobs/controls.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace seam {
namespace {

std::string PauseKey(const std::optional<TableName>& table) { return "pause " + (table ? table->ToString() : "*"); }
std::string CancelKey(std::string_view job_id) { return absl::StrCat("cancel ", job_id); }

}  // namespace

absl::Status Controls::Open() {
  return catalog_.Follow(Collection::kControls, [this](const Write& write) {
    const std::scoped_lock lock(mutex_);
    records_.erase(write.key);
    if (write.value) records_[write.key] = *write.value;
    return absl::OkStatus();
  });
}

absl::Status Controls::Pause(const std::optional<TableName>& table, const std::string& user) {
  return catalog_.Commit({.journal = {{Collection::kControls, PauseKey(table), user}}}).status();
}

absl::Status Controls::Resume(const std::optional<TableName>& table) {
  if (!table) return catalog_.Commit({.journal = Clearing("pause ")}).status();
  if (AreAllPaused()) return absl::FailedPreconditionError("all jobs are paused, so resume them all");
  return catalog_.Commit({.journal = {{Collection::kControls, PauseKey(table), std::nullopt}}}).status();
}

absl::Status Controls::Cancel(const Journal& journal, const std::string& job_id, const std::string& user) {
  const std::vector<Job> found = journal.Jobs([&job_id](const Job& job) { return job.id == job_id; });
  if (found.empty()) return absl::NotFoundError(absl::StrCat("there is no job ", job_id));
  if (found.front().state != Job::State::kOpen)
    return absl::FailedPreconditionError(absl::StrCat("job ", job_id, " has ended"));
  if (!CanBeStopped(found.front()))
    return absl::FailedPreconditionError(absl::StrCat("job ", job_id, " is only cleaning up, and must finish"));

  std::vector<Write> writes = Clearing("cancel ");
  for (const Job& open : journal.OpenJobs())
    std::erase_if(writes, [&open](const Write& write) { return write.key == CancelKey(open.id); });
  writes.push_back({Collection::kControls, CancelKey(job_id), user});
  return catalog_.Commit({.journal = std::move(writes)}).status();
}

bool Controls::AreAllPaused() const { return Has(PauseKey(std::nullopt)); }

bool Controls::IsPaused(const TableName& table) const {
  return AreAllPaused() || Has(PauseKey(catalog_.snapshot()->RootOf(table)));
}

bool Controls::IsCancelled(const Job& job) const { return Has(CancelKey(job.id)); }

bool Controls::Has(const std::string& key) const {
  const std::scoped_lock lock(mutex_);
  return records_.contains(key);
}

std::vector<Write> Controls::Clearing(std::string_view prefix) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Write> writes;
  for (const auto& [key, user] : records_) {
    if (key.starts_with(prefix)) writes.push_back({Collection::kControls, key, std::nullopt});
  }
  return writes;
}

}  // namespace seam
