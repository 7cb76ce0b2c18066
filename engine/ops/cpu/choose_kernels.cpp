#include <ATen/Version.h>

#include "engine/ops/cpu/kernels.h"

namespace gesso::cpu {

const Kernels* bestKernels() {
  static const Kernels* const best = []() -> const Kernels* {
#ifdef __x86_64__
    const std::string capability = at::get_cpu_capability();
    if (capability == "AVX512") return &avx512::kernels;
    if (capability == "AVX2") return &avx2::kernels;
#endif
    return nullptr;
  }();
  return best;
}

}  // namespace gesso::cpu
