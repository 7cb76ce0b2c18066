#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <torch/library.h>

#include "tests/gpu/gpu_tests.h"

namespace gesso::test {
namespace {

constexpr c10::DispatchKey trapKey = c10::DispatchKey::TESTING_ONLY_GenericMode;

struct Trap {
  const Backend* backend = nullptr;
  std::uint64_t failing = 0;
  std::uint64_t count = 0;
};

// LibTorch's fallbacks are plain functions.
thread_local Trap trap;

void callAndCount(const c10::OperatorHandle& handle, torch::jit::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard notWithin(trapKey);
  const std::uint64_t before = trap.backend->tensorBytes();
  handle.callBoxed(stack);
  if (trap.backend->tensorBytes() <= before || ++trap.count != trap.failing) return;
  TORCH_CHECK_WITH(OutOfMemoryError, false, "out of memory in ", handle.schema().name());
}

}  // namespace

std::uint64_t withFailingOperator(const Backend& backend, std::uint64_t failing,
                                  const std::function<void()>& work) {
  static const auto* const registration = [] {
    auto* library = new torch::Library(torch::Library::IMPL, "_", trapKey, __FILE__, __LINE__);
    library->fallback(torch::CppFunction::makeFromBoxedFunction<&callAndCount>());
    return library;
  }();
  static_cast<void>(registration);
  trap = {&backend, failing};
  const c10::impl::IncludeDispatchKeyGuard trapping(trapKey);
  work();
  return trap.count;
}

}  // namespace gesso::test
