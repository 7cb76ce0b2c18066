#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>

#include "engine/devices/cuda/fused_kernels.h"

// The arithmetic and the indexing are in engine/ops/fused, which is also compiled and tested for
// the CPU.
namespace gesso::cuda {
namespace {

using fused::Index;

constexpr int blockThreads = 256;

// Neighbouring threads of one warp.
template <int lanes>
struct WarpThreads {
  static_assert(32 % lanes == 0);

  template <typename Work>
  __device__ void each(Index count, const Work& work) const {
    for (Index i = threadIdx.x % lanes; i < count; i += lanes) work(i);
  }

  template <typename Term>
  __device__ float sum(Index count, const Term& term) const {
    float total = 0;
    for (Index i = threadIdx.x % lanes; i < count; i += lanes) total += term(i);
    for (int half = lanes / 2; half > 0; half /= 2) total += __shfl_xor_sync(mask(), total, half);
    return total;
  }

  template <typename T, int count>
  __device__ T* shared() const {
    __shared__ T numbers[blockThreads / lanes * count];
    return numbers + threadIdx.x / lanes * count;
  }
  __device__ void wait() const { __syncwarp(mask()); }

  // Another thread group in the warp may have no item, and have left.
  __device__ static unsigned mask() {
    return (~0U >> (32 - lanes)) << (threadIdx.x % 32 / lanes * lanes);
  }
};

template <typename T, typename Kernel>
__global__ void __launch_bounds__(blockThreads) runItems(const Kernel kernel) {
  const Index item = (static_cast<Index>(blockIdx.x) * blockThreads + threadIdx.x) / Kernel::lanes;
  if (item < kernel.items) kernel.template run<T>(WarpThreads<Kernel::lanes>(), item);
}

struct OnGpu {
  template <typename T, typename Kernel>
  static void run(const Kernel& kernel) {
    const auto blocks =
        static_cast<unsigned>((kernel.items * Kernel::lanes + blockThreads - 1) / blockThreads);
    runItems<T><<<blocks, blockThreads, 0, c10::cuda::getCurrentCUDAStream()>>>(kernel);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  }
};

}  // namespace

void launchFused(const fused::Launch& launch) { launch.on<OnGpu>(); }

}  // namespace gesso::cuda
