// Gives the program mimalloc's operators new and delete. Parse trees and coroutine frames are many small, short-lived
// blocks, for which it is faster than the C library.
#include <sys/prctl.h>

#include <mimalloc-new-delete.h>

namespace {

constexpr int kArenaKibibytes = 32 * 1024;

void Configure() {
  // By default it maps 1 GB at once, all of which counts against a limit on the data segment.
  mi_option_set(mi_option_arena_reserve, kArenaKibibytes);
  // With transparent huge pages, each corner of the heap that is touched costs 2 MB, and memory creeps up for no gain.
  mi_option_disable(mi_option_allow_thp);
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

// It must run before the constructors of the shared libraries, which allocate.
[[gnu::used, gnu::section(".preinit_array")]] void (*const kConfigure)() = Configure;

}  // namespace
