// Gives the program mimalloc's operators new and delete. Parse trees and coroutine frames are many small, short-lived
// blocks, for which it is faster than the C library.
#include <mimalloc-new-delete.h>
