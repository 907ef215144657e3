// A job's ways to the outside, closed as soon as the replica's lease has ended: by then the job may be another's.
#pragma once

#include <memory>

#include "catalog/peers.h"
#include "lifecycle/jobs/storages.h"
#include "lifecycle/jobs/workshop.h"
#include "wire/engine.h"

namespace seam {

std::unique_ptr<Engine> Fence(std::unique_ptr<Engine> engine, const Peers& peers);
std::unique_ptr<Storages> Fence(std::unique_ptr<Storages> storages, const Peers& peers);
// It reports the work as cancelled.
std::unique_ptr<Observer> Fence(Observer& observer, const Peers& peers);

}  // namespace seam
