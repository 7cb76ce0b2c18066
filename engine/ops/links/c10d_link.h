#pragma once

#include <chrono>
#include <torch/csrc/distributed/c10d/Backend.hpp>

#include "engine/ops/links/link.h"

namespace gesso {

// The ranks watch each other, and notice a hang long before this.
inline constexpr std::chrono::hours c10dTimeout(24);

c10::intrusive_ptr<c10d::Store> meetingStore(const TensorLink::Place& place);
std::unique_ptr<TensorLink> linkOver(c10::intrusive_ptr<c10d::Backend> group, Device device);

}  // namespace gesso
