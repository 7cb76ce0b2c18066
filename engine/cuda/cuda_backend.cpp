#include "engine/cuda/cuda_backend.h"

#include <ATen/Context.h>
#include <c10/core/AllocatorConfig.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGuard.h>
#include <cuda_runtime_api.h>

#include <atomic>
#include <new>

#include "engine/core/locations.h"
#include "engine/cuda/cuda_graphs.h"
#include "engine/cuda/fused_kernels.h"
#include "engine/cuda/libraries.h"
#include "engine/cuda/nvml_card.h"
#include "engine/cuda/precision.h"
#include "engine/cuda/typical_card.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/host_allocator.h"
#include "engine/ops/runtime.h"

namespace gesso::cuda {
namespace {

namespace allocator = c10::cuda::CUDACachingAllocator;

constexpr std::uint64_t mebibyte = 1 << 20;

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(c10::DeviceIndex index) : index_(index) {
    at::globalContext().lazyInitDevice(c10::kCUDA);
    // The default stream cannot be captured. Copies take theirs from the other pool.
    stream_ = c10::cuda::getStreamFromPool(/*isHighPriority=*/true, index_);
    enterThread();
    fused::setLauncher(Device::Kind::Cuda, launchFused);
    C10_CUDA_CHECK(cudaGetDeviceProperties(&properties_, index_));
    configureLibraries();
    useExpandableSegments();
    // Finds out now if this LibTorch has no kernels for the card.
    ops::allFinite(ops::zeros({1}, DType::Float32, compute().device));
    // LibTorch meets its own out-of-memory error by quietly taking another cuDNN kernel, so pixels
    // would depend on free memory. This error it lets through.
    allocator::attachOutOfMemoryObserver([](auto&&...) { throw std::bad_alloc(); });
    firstContextBytes_ = contextBytes_ = measureContext();
  }

  Compute compute() const override {
    return computeFor(index_, properties_.major, properties_.name);
  }
  std::string deviceName() const override { return properties_.name; }
  void enterThread() override {
    c10::cuda::set_device(index_);
    c10::cuda::setCurrentCUDAStream(*stream_);
  }

  DeviceMemory memory() const override {
    const auto statistics = allocator::getDeviceStats(index_);
    const auto reserved = statistics.reserved_bytes[0];
    const std::uint64_t inTensors = statistics.allocated_bytes[0].current;
    return {contextBytes_ + reserved.current,
            contextBytes_ + std::max<std::uint64_t>(reserved.peak, earlierPeakBytes_),
            properties_.totalGlobalMem, inTensors, reserved.current - inTensors};
  }
  // Only NVML can say, without a CUDA call that a hung or faulty card would block or fail.
  std::uint64_t othersBytes() const override {
    const std::optional<std::uint64_t> free = card_->freeBytes();
    const std::uint64_t total = properties_.totalGlobalMem;
    return free ? total - std::min(total, *free + memory().usedBytes) : 0;
  }
  void resetPeak() override {
    earlierPeakBytes_ = 0;
    allocator::resetPeakStats(index_);
  }
  std::uint64_t tensorBytes() const override {
    return allocator::getDeviceStats(index_).allocated_bytes[0].current;
  }
  // LibTorch resets all of its peaks at once.
  std::uint64_t takeTensorPeak() override {
    const auto statistics = allocator::getDeviceStats(index_);
    earlierPeakBytes_ =
        std::max<std::uint64_t>(earlierPeakBytes_, statistics.reserved_bytes[0].peak);
    allocator::resetPeakStats(index_);
    return statistics.allocated_bytes[0].peak;
  }
  void remeasure() override { contextBytes_ = measureContext(); }
  Overhead overhead() const override { return overheadWith(contextAllowance()); }

  std::uint64_t freeBytes() const override {
    const c10::cuda::CUDAGuard guard(index_);
    contextBytes_ = measureContext();
    if (const auto free = card_->freeBytes()) return *free;
    std::size_t free = 0;
    std::size_t total = 0;
    C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
    return free;
  }
  std::uint64_t reserveBytes() const override { return desktopReserveBytes; }

  // At its limit LibTorch gives back the blocks that it keeps before it throws, so one limit serves
  // for both.
  void setLimit(std::uint64_t capBytes, std::uint64_t expectedBytes) override {
    const std::uint64_t bytes = std::min(capBytes, expectedBytes);
    // It checks the size asked for, and then maps whole pages of 20 MiB at both ends.
    const std::uint64_t reservable = bytes - std::min(bytes, contextAllowance() + 40 * mebibyte);
    allocator::setMemoryFraction(
        std::min(static_cast<double>(reservable) / static_cast<double>(properties_.totalGlobalMem),
                 1.0),
        index_);
    if (memory().usedBytes - contextBytes_ > reservable) releaseCache();
  }

  Tensor pinnedBuffer(std::uint64_t bytes) override {
    auto charge = std::make_shared<ops::HostCharge>(bytes);
    void* data = nullptr;
    if (cudaHostAlloc(&data, bytes, cudaHostAllocDefault) != cudaSuccess) {
      // Some systems pin little. Copies from ordinary memory are only slower.
      cudaGetLastError();
      charge.reset();
      return Backend::pinnedBuffer(bytes);
    }
    const std::shared_ptr<void> owner(data, [charge](void* pinned) { cudaFreeHost(pinned); });
    return ops::overMemory(data, {static_cast<std::int64_t>(bytes)}, DType::UInt8, owner);
  }

  bool capturesGraphs() const override { return true; }
  std::unique_ptr<DeviceGraph> capture(const std::function<void()>& work) override {
    return capturer_.capture(work);
  }

  std::optional<std::string> lastingFault() override {
    cudaGetLastError();  // Clears an error that can be cleared.
    const cudaError_t status = cudaDeviceSynchronize();
    if (status == cudaSuccess) return std::nullopt;
    return cudaGetErrorString(status);
  }

  void releaseCache() override { allocator::emptyCache(); }

 private:
  // Freed pages then serve a tensor of any size, so little memory is reserved and unused. The
  // user's own setting stands.
  void useExpandableSegments() const {
    if (environmentValue("PYTORCH_CUDA_ALLOC_CONF") || environmentValue("PYTORCH_ALLOC_CONF"))
      return;
    c10::CachingAllocator::setAllocatorSettings("expandable_segments:True");
    try {
      ops::buffer(1, compute().device);
    } catch (const c10::Error&) {
      // Not every driver has the virtual memory calls.
      c10::CachingAllocator::setAllocatorSettings("expandable_segments:False");
    }
  }

  // All that the driver holds for us outside LibTorch's allocator.
  std::uint64_t measureContext() const {
    if (!card_) card_.emplace(properties_.uuid.bytes);
    const std::uint64_t reserved = allocator::getDeviceStats(index_).reserved_bytes[0].current;
    const auto ours = card_->bytesOfThisProcess();
    return ours && *ours > reserved ? *ours - reserved
                                    : estimatedContextBytes(properties_.multiProcessorCount);
  }

  // The context grows as kernels are loaded at their first use.
  std::uint64_t contextAllowance() const {
    return std::max<std::uint64_t>(firstContextBytes_ + 160 * mebibyte + linkBytes,
                                   contextBytes_ + 32 * mebibyte);
  }

  c10::DeviceIndex index_;
  std::optional<c10::cuda::CUDAStream> stream_;
  GraphCapturer capturer_;
  cudaDeviceProp properties_{};
  mutable std::optional<NvmlCard> card_;
  std::uint64_t firstContextBytes_ = 0;
  mutable std::atomic<std::uint64_t> contextBytes_ = 0;
  std::atomic<std::uint64_t> earlierPeakBytes_ = 0;
};

}  // namespace

bool isBuiltIn() { return true; }

std::unique_ptr<Backend> openBackend(int index) {
  ops::installHostAllocator();
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    throw badInput("CUDA finds no GPU: {}. Install or update NVIDIA's driver, or use --device cpu.",
                   cudaGetErrorString(status));
  }
  if (index >= count)
    throw badInput("There is no cuda:{}. Use cuda:0 to cuda:{}, or cpu.", index, count - 1);
  try {
    return std::make_unique<CudaBackend>(static_cast<c10::DeviceIndex>(index));
  } catch (const std::exception& failure) {
    throw badInput(
        "Cannot use cuda:{}: {}. Check the driver and that the card has memory free, or use "
        "--device cpu.",
        index, ops::messageOf(failure));
  }
}

}  // namespace gesso::cuda
