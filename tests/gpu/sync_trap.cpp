#include "tests/gpu/gpu_tests.h"

#ifdef GESSO_WITH_CUDA
#include <c10/cuda/CUDAFunctions.h>
#endif

namespace gesso::test {

#ifdef GESSO_WITH_CUDA
bool waitsForGpu(const std::function<void()>& work) {
  c10::cuda::warning_state().set_sync_debug_mode(c10::cuda::SyncDebugMode::L_ERROR);
  std::string failure;
  try {
    work();
  } catch (const c10::Error& error) {
    failure = error.what_without_backtrace();
  }
  c10::cuda::warning_state().set_sync_debug_mode(c10::cuda::SyncDebugMode::L_DISABLED);
  if (!failure.empty() && failure.find("synchronizing") == std::string::npos)
    throw runFailed("{}", failure);
  return !failure.empty();
}
#else
bool waitsForGpu(const std::function<void()>& /*work*/) {
  throw runFailed("This LibTorch has no CUDA.");
}
#endif

}  // namespace gesso::test
