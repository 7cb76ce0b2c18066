#include "engine/ops/copy_stream.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include "engine/ops/native.h"

namespace gesso {

struct CopyStream::Event {
  explicit Event(const c10::Stream& stream) : event(stream.device_type()) { event.record(stream); }

  c10::Event event;
};

struct CopyStream::Streams {
  c10::Stream computing;
  c10::Stream copies;
};

CopyStream::CopyStream(Device device) {
  const at::Device where = nativeDevice(device);
  const c10::impl::VirtualGuardImpl streams(where.type());
  streams_ = std::make_unique<Streams>(
      Streams{streams.getStream(where), streams.getStreamFromGlobalPool(where)});
}

CopyStream::~CopyStream() {
  try {
    streams_->copies.synchronize();
  } catch (const std::exception&) {
    // A device that has failed copies nothing more, and its fault is reported elsewhere.
  }
}

void CopyStream::copy(const Tensor& to, const Tensor& from) {
  const c10::StreamGuard onCopies(streams_->copies);
  unwrap(to).copy_(unwrap(from), /*non_blocking=*/true);
}

CopyStream::Mark CopyStream::markCopies() { return std::make_shared<Event>(streams_->copies); }
CopyStream::Mark CopyStream::markComputing() {
  return std::make_shared<Event>(streams_->computing);
}

void CopyStream::copiesWaitFor(const Mark& mark) { mark->event.block(streams_->copies); }
void CopyStream::computingWaitsFor(const Mark& mark) { mark->event.block(streams_->computing); }
void CopyStream::hostWaitsFor(const Mark& mark) { mark->event.synchronize(); }

namespace ops {

Tensor buffer(std::uint64_t bytes, Device device) {
  return wrap(at::empty({static_cast<std::int64_t>(bytes)},
                        at::dtype(at::kByte).device(nativeDevice(device))));
}

Tensor bufferOver(void* data, std::uint64_t bytes, Device device, std::shared_ptr<void> owner) {
  const at::Device where = nativeDevice(device);
  return wrap(at::from_blob(
      data, {static_cast<std::int64_t>(bytes)}, [owner = std::move(owner)](void*) {},
      at::dtype(at::kByte).device(where), where));
}

Tensor bytesIn(const Tensor& buffer, std::uint64_t offset, std::uint64_t bytes) {
  return slice(buffer, 0, static_cast<std::int64_t>(offset), static_cast<std::int64_t>(bytes));
}

Tensor viewAs(const Tensor& bytes, DType dtype) {
  return wrap(unwrap(bytes).view(nativeType(dtype)));
}

void copyBytes(const Tensor& to, const Tensor& from) { unwrap(to).copy_(unwrap(from)); }

}  // namespace ops
}  // namespace gesso
