#pragma once

#include <cstdint>

#include "engine/ops/memory_meter.h"

// The host memory that --ram caps.
namespace gesso::ops {

// Replaces LibTorch's host allocator with one that counts and reuses large blocks. Call it before
// the first tensor is made; later calls do nothing.
void installHostAllocator();

// Past its limit an allocation throws, where the kernel would let it succeed and then kill us.
MemoryMeter& hostMeter();

// Blocks are kept for reuse only while they and what is in use stay under this.
void setHostCacheCeiling(std::uint64_t bytes);
std::uint64_t hostCacheBytes();
void releaseHostCache();

// Counts memory that is in no tensor of the allocator's: mapped pages and pinned buffers.
class HostCharge {
 public:
  explicit HostCharge(std::uint64_t bytes);
  HostCharge(const HostCharge&) = delete;
  HostCharge& operator=(const HostCharge&) = delete;
  ~HostCharge() { hostMeter().remove(bytes_); }

 private:
  std::uint64_t bytes_;
};

// While it lives, this thread's allocations stand for a simulated device's, and are not counted.
class Uncounted {
 public:
  Uncounted();
  Uncounted(const Uncounted&) = delete;
  Uncounted& operator=(const Uncounted&) = delete;
  ~Uncounted();
};

}  // namespace gesso::ops
