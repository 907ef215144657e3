// What all connections share.
#pragma once

#include <algorithm>
#include <atomic>
#include <boost/asio/thread_pool.hpp>
#include <cstddef>
#include <functional>
#include <list>
#include <thread>

#include "lifecycle/commands/workbench.h"
#include "server/sessions.h"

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

struct Proxy {
  const Workbench& workbench;
  size_t max_message_size = 0;
  const Dialect* dialect = nullptr;  // Null until a statement needs it.
  Sessions sessions;
  CommandThreads commands;
  // Parsing stays off the I/O thread, so that one huge statement stalls no other connection.
  boost::asio::thread_pool parsers{std::max(2U, std::thread::hardware_concurrency())};
  boost::asio::thread_pool lookups{4};  // For short work that blocks on the engine.
};

}  // namespace seam
