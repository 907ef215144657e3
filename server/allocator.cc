// Gives the program mimalloc's operators new and delete. Parse trees and coroutine frames are many small, short-lived
// blocks, for which it is faster than the C library.
#include <mimalloc-new-delete.h>
#include <sys/prctl.h>

namespace {

// With transparent huge pages, each corner of the heap that is touched costs 2 MB, and memory creeps up for no gain.
[[gnu::constructor]] void KeepToSmallPages() {
  mi_option_disable(mi_option_allow_thp);
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

}  // namespace
