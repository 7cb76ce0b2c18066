#pragma once

#include <exception>
#include <string>

// LibTorch's process-wide state.
namespace gesso::ops {

// 0 keeps LibTorch's choice, a thread for each core.
void setThreadCount(int threads);
int threadCount();

std::string torchVersion();

// While one lives, a GPU does not round the factors of fp32 convolutions to TF32.
class ExactConvolutions {
 public:
  ExactConvolutions();
  ExactConvolutions(const ExactConvolutions&) = delete;
  ExactConvolutions& operator=(const ExactConvolutions&) = delete;
  ~ExactConvolutions();

 private:
  bool allowedTf32_;
};

bool isOutOfMemory(const std::exception& error);
// An exception's message, without the stack trace that LibTorch adds.
std::string messageOf(const std::exception& error);

}  // namespace gesso::ops
