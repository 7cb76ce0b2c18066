#include "nodes/files/saving.h"

#include <malloc.h>

#include <algorithm>

#include "engine/imageio/encoder_memory.h"
#include "engine/ops/host_allocator.h"

namespace gesso::nodes {

Raster rasterOf(const RunContext& run, const Image& batch, int index) {
  const Tensor picture = ops::slice(batch.pixels, 0, index, 1);
  Raster raster = sizeOf(batch);
  raster.row = [&run, picture](int y) {
    run.throwIfCancelled();
    const ops::Uncounted withinTheEncodingCharge;
    return ops::toFloats(ops::slice(picture, 1, y, 1));
  };
  return raster;
}

Raster sizeOf(const Image& batch) {
  const Tensor& pixels = batch.pixels;
  return {static_cast<int>(pixels.size(2)), static_cast<int>(pixels.size(1)),
          static_cast<int>(pixels.size(3))};
}

std::uint64_t savingBytes(const Image& batch, std::int64_t frames, const Encoding& encoding) {
  const Raster size = sizeOf(batch);
  requireRoomInFormat(size, encoding);
  return std::max(mostEncoderBytes(size, frames, encoding),
                  NodeCall::shownBytes(size.width, size.height));
}

void saveAndShow(NodeCall& call, const Tensor& picture, int index, const Path& stem,
                 std::string_view extension, const std::function<std::string()>& encode) {
  const Path file = writeNumberedFile(stem, extension, encode());
  // The C library would keep much of what the encoder freed, outside any budget.
  ::malloc_trim(0);
  call.showResult(picture, index, file);
}

Path outputStem(const NodeCall& call, const OutputFacts& facts) {
  return call.context().job.outputFolder /
         blaming(filenamePrefix, [&] { return expandOutputName(call.get(filenamePrefix), facts); });
}

}  // namespace gesso::nodes
