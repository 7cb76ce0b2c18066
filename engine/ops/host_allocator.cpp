#include <c10/core/CPUAllocator.h>
#include <malloc.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <limits>
#include <list>
#include <mutex>
#include <new>

#include "engine/ops/runtime.h"

namespace gesso::ops {
namespace {

// malloc hands each large tensor back to the kernel, so every step would fault its activations in
// again, page by page. This keeps a bounded pool of them, on huge pages where the system allows.
class HostAllocator final : public c10::Allocator {
 public:
  // Never destroyed: tensors in LibTorch's own statics outlive main().
  static HostAllocator& instance() {
    static auto* const allocator = new HostAllocator;
    return *allocator;
  }

  c10::DataPtr allocate(std::size_t bytes) override {
    void* data = bytes == 0 ? nullptr : take(bytes);
    return {data, data, &release, c10::kCPU};
  }
  c10::DeleterFnPtr raw_deleter() const override { return &release; }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

  void setLimit(std::uint64_t bytes) { limitBytes_ = bytes; }

  void trimPool(std::size_t keptBytes) {
    const std::scoped_lock lock(mutex_);
    for (; pooledBytes_ > keptBytes; pool_.pop_back()) {
      pooledBytes_ -= pool_.back()->bytes;
      ::munmap(pool_.back(), pool_.back()->bytes);
    }
  }

 private:
  // Comes before the data, since LibTorch frees by the data's address alone.
  struct alignas(64) Block {
    std::size_t bytes;
  };

  static constexpr std::size_t smallestMappedBytes = 256 << 10;
  static constexpr std::size_t largestPoolBytes = 320 << 20;

  void* take(std::size_t dataBytes) {
    if (dataBytes > limitBytes_ || usedBytes_ > limitBytes_ - dataBytes) throw std::bad_alloc();
    const std::size_t bytes = (dataBytes + 2 * sizeof(Block) - 1) / sizeof(Block) * sizeof(Block);
    void* memory =
        bytes < smallestMappedBytes ? std::aligned_alloc(alignof(Block), bytes) : takeMapped(bytes);
    if (memory == nullptr) throw std::bad_alloc();
    usedBytes_ += bytes;
    return new (memory) Block{bytes} + 1;
  }

  void* takeMapped(std::size_t bytes) {
    {
      const std::scoped_lock lock(mutex_);
      for (auto block = pool_.begin(); block != pool_.end(); ++block) {
        if ((*block)->bytes != bytes) continue;
        void* memory = *block;
        pool_.erase(block);
        pooledBytes_ -= bytes;
        return memory;
      }
    }
    void* memory =
        ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
    ::madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
  }

  static void release(void* data) {
    if (data == nullptr) return;
    HostAllocator& self = instance();
    Block* block = static_cast<Block*>(data) - 1;
    self.usedBytes_ -= block->bytes;
    if (block->bytes < smallestMappedBytes) {
      std::free(block);
      return;
    }
    {
      const std::scoped_lock lock(self.mutex_);
      self.pool_.push_front(block);
      self.pooledBytes_ += block->bytes;
    }
    self.trimPool(largestPoolBytes);
  }

  std::atomic<std::uint64_t> usedBytes_ = 0;
  std::atomic<std::uint64_t> limitBytes_ = std::numeric_limits<std::int64_t>::max();
  std::mutex mutex_;
  std::list<Block*> pool_;  // The last freed comes first.
  std::size_t pooledBytes_ = 0;
};

}  // namespace

void installHostAllocator() { c10::SetCPUAllocator(&HostAllocator::instance(), /*priority=*/1); }

void setHostLimit(std::uint64_t bytes) { HostAllocator::instance().setLimit(bytes); }

void releaseHostCache() {
  HostAllocator::instance().trimPool(0);
  ::malloc_trim(0);
}

}  // namespace gesso::ops
