#include <ATen/Parallel.h>

#include <array>

#include "engine/ops/fused/cpu_expansion.h"

namespace gesso::fused {
namespace {

template <int lanes>
struct LoopThreads {
  template <typename Work>
  void each(Index count, const Work& work) const {
    for (Index i = 0; i < count; ++i) work(i);
  }

  template <typename Term>
  float sum(Index count, const Term& term) const {
    std::array<float, lanes> sums{};
    for (Index i = 0; i < count; ++i) sums[i % lanes] += term(i);
    for (int half = lanes / 2; half > 0; half /= 2) {
      for (int lane = 0; lane < half; ++lane) sums[lane] += sums[lane + half];
    }
    return sums[0];
  }

  template <typename T, int count>
  T* shared() const {
    alignas(64) static thread_local std::array<T, count> numbers;
    return numbers.data();
  }
  void wait() const {}
};

struct CpuRunner {
  template <typename T, typename Kernel>
  static void run(const Kernel& kernel) {
    at::parallel_for(0, kernel.items, Kernel::lanes == 1 ? 2048 : 64, [&](Index first, Index last) {
      // A local copy, so that the compiler knows that no store changes it.
      const Kernel own = kernel;
      for (Index item = first; item < last; ++item)
        own.template run<T>(LoopThreads<Kernel::lanes>(), item);
    });
  }
};

}  // namespace

void runOnCpu(const Launch& launch) {
  if (!runWithVectors(launch)) launch.on<CpuRunner>();
}

}  // namespace gesso::fused
