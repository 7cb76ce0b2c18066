#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <mutex>

namespace gesso {

// malloc hands each large tensor back to the kernel, so every step would fault its activations in
// again, page by page. This keeps freed pages, and cuts and joins them to serve any size.
class PagePool {
 public:
  // Null if the system has none. If the pool cannot serve it, all but `mostIdleBytes` go back
  // first.
  void* take(std::size_t bytes, std::size_t mostIdleBytes);
  void give(void* pages, std::size_t bytes, std::size_t mostIdleBytes);
  void trim(std::size_t mostIdleBytes);
  std::size_t idleBytes() const { return idleBytes_; }

 private:
  std::mutex mutex_;
  std::map<char*, std::size_t> idle_;
  std::atomic<std::size_t> idleBytes_ = 0;
};

}  // namespace gesso
