// What goes on beside the connections, on the I/O thread.
#pragma once

#include "server/proxy.h"

namespace seam {

Async<void> Sleep(absl::Duration duration);

// These run for ever. The first ends the connections and the HTTP sessions whose time is up.
Async<void> EnforceTimeouts(Proxy& proxy);
Async<void> WatchEngines(Proxy& proxy);

// Takes no new session or statement, and returns once those under way have ended, or at the drain_timeout.
Async<void> Drain(Proxy& proxy);

}  // namespace seam
