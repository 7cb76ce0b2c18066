#pragma once

#include <cstdint>
#include <exception>
#include <string>

// LibTorch's process-wide state.
namespace gesso::ops {

// Replaces LibTorch's host allocator with one that counts, has a limit and reuses large blocks.
// Call it before the first tensor is made; later calls do nothing.
void installHostAllocator();

// Past the limit an allocation throws, where the kernel would let it succeed and then kill us.
void setHostLimit(std::uint64_t bytes);
// Gives the blocks kept for reuse back to the system.
void releaseHostCache();

// 0 keeps LibTorch's choice, a thread for each core.
void setThreadCount(int threads);
int threadCount();

std::string torchVersion();

bool isOutOfMemory(const std::exception& error);
// An exception's message, without the stack trace that LibTorch adds.
std::string messageOf(const std::exception& error);

}  // namespace gesso::ops
