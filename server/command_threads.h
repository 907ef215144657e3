// A thread for each of seam's own statements, which may run for hours. For the I/O thread only.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <thread>

namespace seam {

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

}  // namespace seam
