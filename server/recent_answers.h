// The names that were lately found to be plain tables or functions. For the I/O thread only.
#pragma once

#include <map>

#include "absl/time/clock.h"
#include "catalog/words.h"
#include "rewriter/facts.h"

namespace seam {

class RecentAnswers {
 public:
  // `version` is that of the table's layout, or 0.
  const Answer* Find(const Question& question, int64_t version) const {
    const auto found = entries_.find(question);
    const bool holds = found != entries_.end() && found->second.version == version && found->second.until > absl::Now();
    return holds ? &found->second.answer : nullptr;
  }

  void Keep(const Question& question, int64_t version, const Answer& answer, absl::Duration lifetime) {
    if (entries_.size() >= kMost) entries_.clear();
    if (lifetime > absl::ZeroDuration()) entries_[question] = {answer, version, absl::Now() + lifetime};
  }

  // For when a name may have come to mean something else.
  void Forget(const WordSet& words) {
    std::erase_if(entries_, [&words](const auto& entry) { return words.MayMention(entry.first.name.table); });
  }

 private:
  static constexpr size_t kMost = 20'000;
  struct Entry {
    Answer answer;
    int64_t version = 0;
    absl::Time until;
  };
  std::map<Question, Entry> entries_;
};

}  // namespace seam
