// Under TSan, abseil's header expects a function that the prebuilt library, compiled without it, does not have.
#include "absl/synchronization/mutex.h"

#ifdef ABSL_HAVE_THREAD_SANITIZER
void absl::Mutex::Dtor() { ABSL_TSAN_MUTEX_DESTROY(this, __tsan_mutex_not_static); }
#endif
