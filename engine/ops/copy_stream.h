#pragma once

#include <memory>

#include "engine/ops/tensor.h"

namespace gesso {

// Copies to a device beside its computing. It uses only c10's generic streams and events, so the
// simulated device runs the same code as a GPU.
class CopyStream {
 public:
  // All that one of the two streams had been given at some point.
  struct Event;
  using Mark = std::shared_ptr<Event>;

  explicit CopyStream(Device device);
  CopyStream(const CopyStream&) = delete;
  CopyStream& operator=(const CopyStream&) = delete;
  // Waits for its copies, so that their memory can be freed after it.
  ~CopyStream();

  // Does not wait. `from` is pinned, and must stay as it is until the copy is done.
  void copy(const Tensor& to, const Tensor& from);

  Mark markCopies();
  Mark markComputing();
  void copiesWaitFor(const Mark& mark);
  void computingWaitsFor(const Mark& mark);
  static void hostWaitsFor(const Mark& mark);

 private:
  struct Streams;
  std::unique_ptr<Streams> streams_;
};

// Raw buffers, which unlike other tensors are written in place.
namespace ops {

Tensor buffer(std::uint64_t bytes, Device device);
// Over a device's memory that `owner` keeps allocated.
Tensor bufferOver(void* data, std::uint64_t bytes, Device device, std::shared_ptr<void> owner);
// Some of a buffer, and the same bytes read as a tensor.
Tensor bytesIn(const Tensor& buffer, std::uint64_t offset, std::uint64_t bytes);
Tensor viewAs(const Tensor& bytes, DType dtype);
// Between buffers on one device. The host uses all of its threads.
void copyBytes(const Tensor& to, const Tensor& from);

}  // namespace ops
}  // namespace gesso
