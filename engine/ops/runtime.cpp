#include "engine/ops/runtime.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <c10/util/Exception.h>
#include <torch/version.h>

#include <new>

namespace gesso::ops {

void setThreadCount(int threads) {
  at::set_num_threads(threads > 0 ? threads : at::get_num_threads());
}
int threadCount() { return at::get_num_threads(); }

std::string torchVersion() { return TORCH_VERSION; }

ExactConvolutions::ExactConvolutions() : allowedTf32_(at::globalContext().allowTF32CuDNN()) {
  at::globalContext().setAllowTF32CuDNN(false);
}
ExactConvolutions::~ExactConvolutions() { at::globalContext().setAllowTF32CuDNN(allowedTf32_); }

bool isOutOfMemory(const std::exception& error) {
  if (dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
      dynamic_cast<const std::bad_alloc*>(&error) != nullptr)
    return true;
  // The driver and its libraries allocate for themselves, and say so only in words.
  const std::string message = messageOf(error);
  return dynamic_cast<const c10::Error*>(&error) != nullptr &&
         (message.find("out of memory") != std::string::npos ||
          message.find("_ALLOC_FAILED") != std::string::npos ||
          message.find("_ALLOCATION_FAILED") != std::string::npos);
}

std::string messageOf(const std::exception& error) {
  const auto* torchError = dynamic_cast<const c10::Error*>(&error);
  const std::string message =
      torchError != nullptr ? torchError->what_without_backtrace() : error.what();
  return message.substr(0, message.find('\n'));
}

}  // namespace gesso::ops
