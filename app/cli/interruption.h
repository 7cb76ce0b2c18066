#pragma once

#include <atomic>
#include <functional>
#include <stop_token>
#include <thread>

namespace gesso::cli {

// Turns Ctrl+C and SIGTERM into a stop request. Make it before any other thread.
class Interruption {
 public:
  // `abandon` ends the process. A second signal calls it, and so does a first that no one would
  // see.
  explicit Interruption(std::function<void()> abandon);
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  // The caller undertakes to stop soon after it is asked to.
  std::stop_token watch();

 private:
  std::stop_source source_;
  std::atomic<bool> watched_ = false;
  std::atomic<bool> closing_ = false;
  std::thread listener_;
};

}  // namespace gesso::cli
