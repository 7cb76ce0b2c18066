#include "engine/memory/budgets.h"

#include "engine/ops/host_allocator.h"

namespace gesso {

std::uint64_t defaultHostBudget(const HostMemory& memory, std::uint64_t heldBytes) {
  constexpr std::uint64_t largestReserve = 1 << 30;
  const std::uint64_t bytes = memory.availableBytes + heldBytes;
  return bytes - std::min(bytes / 4, largestReserve);
}

Budgets currentBudgets(const Backend& backend, const MemoryCaps& caps, Reserve reserve) {
  HostMemory host = readHostMemory();
  const bool isHost = backend.compute().device.isHost();
  if (isHost) host.availableBytes = backend.freeBytes();
  const std::uint64_t heldBytes = ops::hostMeter().used() + ops::hostCacheBytes();
  Budgets budgets;
  // The system kills a program that takes all that there is, so some of this reserve always stays.
  constexpr std::uint64_t leastReserve = 128 << 20;
  const std::uint64_t usual = defaultHostBudget(host, heldBytes);
  const std::uint64_t all = host.availableBytes + heldBytes;
  const std::uint64_t utmost = std::max(usual, all - std::min(all, leastReserve));
  budgets.host = caps.ram > 0               ? std::min(caps.ram, utmost)
                 : reserve == Reserve::Kept ? usual
                                            : utmost;
  if (isHost) return {budgets.host, budgets.host};

  const std::uint64_t bytes = backend.freeBytes() + backend.memory().usedBytes;
  const std::uint64_t reserveBytes = reserve == Reserve::Kept ? backend.reserveBytes() : 0;
  budgets.device =
      caps.vram > 0 ? std::min(caps.vram, bytes) : bytes - std::min(bytes, reserveBytes);
  return budgets;
}

}  // namespace gesso
