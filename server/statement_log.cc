#include "server/statement_log.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace seam {
namespace {

std::string Cut(std::string_view text) {
  constexpr size_t kLongest = StatementLog::kLongestText;
  return absl::StrCat(text.substr(0, kLongest),
                      text.size() > kLongest ? absl::StrCat("\n-- and ", text.size() - kLongest, " bytes more") : "");
}

}  // namespace

std::string_view NameOf(Action action) {
  constexpr std::array<std::string_view, 4> kNames = {"relay", "rewrite", "command", "refuse"};
  return kNames.at(static_cast<size_t>(action));
}

Verdict Verdict::Of(const absl::StatusOr<Plan>& plan) {
  return plan.ok() ? Of(*plan) : Verdict{.action = Action::kRefuse, .reason = std::string(plan.status().message())};
}

Verdict Verdict::Of(const Plan& plan) {
  Verdict verdict;
  if (plan.rewritten || plan.filter) verdict.action = Action::kRewrite;
  if (plan.command || plan.explanation) verdict.action = Action::kCommand;
  if (plan.rewritten) verdict.rewritten = Cut(*plan.rewritten);
  for (const Layout* layout : plan.tables) verdict.tables.insert(layout->name);
  if (plan.command && plan.command->table != TableName()) verdict.tables.insert(plan.command->table);
  return verdict;
}

int64_t StatementLog::Add(Verdict verdict, std::string user, std::string_view sql, absl::Duration added) {
  const std::scoped_lock lock(mutex_);
  entries_.push_front({std::move(verdict), std::move(user), Cut(sql), added, absl::Now(), ++last_id_});
  if (entries_.size() > most_) entries_.pop_back();
  return last_id_;
}

std::vector<LoggedVerdict> StatementLog::Recent() const {
  const std::scoped_lock lock(mutex_);
  return {entries_.begin(), entries_.end()};
}

}  // namespace seam
