#include "engine/ops/row_store.h"

#include "engine/ops/dry_run.h"
#include "engine/ops/in_place.h"
#include "engine/ops/native.h"

namespace gesso::ops {

RowStore::RowStore(const Tensor& band, std::int64_t height, Place place)
    : shape_{band.size(0), height, band.size(2), band.size(3)},
      dtype_(band.dtype()),
      device_(band.device()) {
  if (place == Place::Host) {
    memory_ = unfilled(shape_, dtype_, {});
  } else if (!DryRun::isActive()) {
    file_.emplace(ScratchFile::usualFolder(), band.bytes() / band.size(1) * height);
  }
}

void RowStore::write(std::int64_t start, const Tensor& band) {
  const at::Tensor rows = unwrap(band);
  copy(Direction::Write, start, rows[0].is_contiguous() ? band : wrap(rows.contiguous()));
}

Tensor RowStore::read(std::int64_t start, std::int64_t count) const {
  // One picture's rows lie together already, so the CPU needs no copy of them.
  if (memory_.defined() && device_.isHost() && shape_[0] == 1)
    return slice(memory_, 1, start, count);
  Tensor band = unfilled({shape_[0], count, shape_[2], shape_[3]}, dtype_, device_);
  copy(Direction::Read, start, band);
  return band;
}

// A picture at a time, since only one picture's rows lie together. A device would make a temporary
// for any other copy.
void RowStore::copy(Direction direction, std::int64_t start, const Tensor& band) const {
  const auto bytes = static_cast<double>(band.bytes());
  const bool isOnDisk = !memory_.defined();
  noteWork({.busBytes = device_.isHost() ? 0 : bytes, .scratchBytes = isOnDisk ? bytes : 0});
  const std::int64_t count = band.size(1);
  const Tensor staging = isOnDisk && !device_.isHost()
                             ? unfilled({count, shape_[2], shape_[3]}, dtype_, {})
                             : Tensor();
  if (DryRun::isActive()) return;
  for (std::int64_t picture = 0; picture < shape_[0]; ++picture) {
    const at::Tensor onDevice = unwrap(band)[picture];
    const at::Tensor onHost = !isOnDisk           ? unwrap(memory_)[picture].narrow(0, start, count)
                              : staging.defined() ? unwrap(staging)
                                                  : onDevice;
    const std::span data(static_cast<std::byte*>(onHost.data_ptr()), onHost.nbytes());
    const std::uint64_t offset = (picture * shape_[1] + start) * (data.size() / count);
    if (direction == Direction::Read) {
      if (isOnDisk) file_->read(offset, data);
      if (!onHost.is_same(onDevice)) onDevice.copy_(onHost);
    } else {
      if (!onHost.is_same(onDevice)) onHost.copy_(onDevice);
      if (isOnDisk) file_->write(offset, data);
    }
  }
}

}  // namespace gesso::ops
