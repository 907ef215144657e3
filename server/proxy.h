// What all connections share.
#pragma once

#include <algorithm>
#include <atomic>
#include <boost/asio/thread_pool.hpp>
#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <set>
#include <thread>

#include "absl/time/clock.h"
#include "lifecycle/commands/workbench.h"
#include "rewriter/facts.h"
#include "server/cookies.h"
#include "server/door.h"
#include "server/metrics.h"
#include "server/sessions.h"
#include "server/statement_log.h"

namespace seam {

// A thread for each of seam's own statements, which may run for hours. For the I/O thread only.
class CommandThreads {
 public:
  static constexpr size_t kMost = 128;

  // False if there are too many already.
  bool Start(std::function<void()> work) {
    threads_.remove_if([](const Entry& entry) { return entry.done.load(); });
    if (threads_.size() >= kMost) return false;
    Entry& entry = threads_.emplace_back();
    entry.thread = std::jthread([&entry, work = std::move(work)] {
      work();
      entry.done = true;
    });
    return true;
  }

  void Join() { threads_.clear(); }

 private:
  struct Entry {
    std::atomic<bool> done = false;
    std::jthread thread;
  };
  std::list<Entry> threads_;
};

// The names that were lately found to be plain tables or functions. For the I/O thread only.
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

class Client;
class Shadow;

struct Proxy {
  const Workbench& workbench;
  Engines& engines;
  std::shared_ptr<const Door> door;
  const Dialect* dialect = nullptr;  // Null until a statement needs it.
  Shadow* shadow = nullptr;          // Null unless it relays everything unchanged.
  StatementLog statements{static_cast<size_t>(door->config.admin.statements)};
  Metrics metrics;
  std::function<void()> drain;  // As SIGTERM does.
  Sessions sessions;
  std::set<Client*> clients;
  std::map<std::string, int> connections_by_user;
  int console_connections = 0;
  Cookies cookies;
  bool is_draining = false;
  bool is_in_zookeeper = false;
  RecentAnswers answers;
  CommandThreads commands;
  std::atomic<bool> stopped = false;  // The I/O thread runs nothing any more.
  // Parsing stays off the I/O thread, so that one huge statement stalls no other connection.
  boost::asio::thread_pool parsers{std::max(2U, std::thread::hardware_concurrency())};
  boost::asio::thread_pool long_parsers{1};  // One at a time, which also bounds their memory.
  boost::asio::thread_pool lookups{4};       // For short work that blocks on the engine.
  boost::asio::thread_pool logins{4};        // For work that blocks on the directory.
  boost::asio::thread_pool reports{2};       // For the console's questions to the engine.
};

}  // namespace seam
