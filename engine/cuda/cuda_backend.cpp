#include "engine/cuda/cuda_backend.h"

#include <ATen/Context.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGuard.h>
#include <cuda_runtime_api.h>

#include "engine/cuda/precision.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/runtime.h"

namespace gesso::cuda {
namespace {

namespace allocator = c10::cuda::CUDACachingAllocator;

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(c10::DeviceIndex index) : index_(index) {
    at::globalContext().lazyInitDevice(c10::kCUDA);
    c10::cuda::set_device(index_);
    C10_CUDA_CHECK(cudaGetDeviceProperties(&properties_, index_));
    // Timed choices of algorithm would let a picture differ from run to run, and fp32 must mean
    // fp32.
    at::globalContext().setBenchmarkCuDNN(false);
    at::globalContext().setAllowTF32CuDNN(false);
    // Finds out now if this LibTorch has no kernels for the card.
    ops::allFinite(ops::zeros({1}, DType::Float32, compute().device));
  }

  Compute compute() const override {
    return computeFor(index_, properties_.major, properties_.name);
  }
  std::string deviceName() const override { return properties_.name; }
  void enterThread() override { c10::cuda::set_device(index_); }

  // What LibTorch has reserved. The CUDA context comes on top.
  DeviceMemory memory() const override {
    const auto reserved = allocator::getDeviceStats(index_).reserved_bytes[0];
    return {static_cast<std::uint64_t>(reserved.current), static_cast<std::uint64_t>(reserved.peak),
            properties_.totalGlobalMem};
  }
  void resetPeak() override { allocator::resetPeakStats(index_); }

  std::uint64_t freeBytes() const override {
    const c10::cuda::CUDAGuard guard(index_);
    std::size_t free = 0;
    std::size_t total = 0;
    C10_CUDA_CHECK(cudaMemGetInfo(&free, &total));
    return free;
  }

  std::optional<std::string> lastingFault() override {
    cudaGetLastError();  // Clears an error that can be cleared.
    const cudaError_t status = cudaDeviceSynchronize();
    if (status == cudaSuccess) return std::nullopt;
    return cudaGetErrorString(status);
  }

  void releaseCache() override { allocator::emptyCache(); }

 private:
  c10::DeviceIndex index_;
  cudaDeviceProp properties_{};
};

}  // namespace

bool isBuiltIn() { return true; }

std::unique_ptr<Backend> openBackend(int index) {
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
