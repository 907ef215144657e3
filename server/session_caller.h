// Lets a command's thread run statements in the client's session. A session's handle is good on any connection, so each
// statement takes a new one, and the client's own stays free for polls and for a cancel.
#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <memory>

#include "lifecycle/jobs/caller.h"
#include "server/router.h"

namespace seam {

// Made on the I/O thread, and used from another.
std::shared_ptr<Caller> NewSessionCaller(Proxy& proxy, boost::asio::any_io_executor executor,
                                         std::shared_ptr<Session> session, hs2::ExecuteRequest request,
                                         const Route& route, std::shared_ptr<const Observer> observer);

}  // namespace seam
