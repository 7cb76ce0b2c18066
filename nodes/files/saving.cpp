#include "nodes/files/saving.h"

#include <algorithm>
#include <utility>

#include "engine/imaging/encoder_memory.h"
#include "engine/ops/host_allocator.h"
#include "engine/os/memory_pages.h"

namespace gesso::nodes {
namespace {

// With its own copy of the rows.
Raster detached(const Raster& picture) {
  auto rows = std::make_shared<std::vector<std::vector<float>>>();
  for (int y = 0; y < picture.height; ++y) rows->push_back(picture.row(y));
  return {picture.width, picture.height, picture.channels, [rows](int y) { return rows->at(y); }};
}

Raster inChannels(const Raster& picture, int channels) {
  if (channels == 0 || channels == picture.channels) return picture;
  const auto row = [picture, channels](int y) {
    const std::vector<float> given = picture.row(y);
    std::vector<float> values(std::size_t{1} * picture.width * channels, 1);
    for (std::size_t x = 0; std::cmp_less(x, picture.width); ++x) {
      const float* rgb = &given[x * picture.channels];
      if (channels == 1) {
        // BT.601's weights, written so that a grey keeps its value exactly.
        values[x] = rgb[1] + 0.299F * (rgb[0] - rgb[1]) + 0.114F * (rgb[2] - rgb[1]);
      } else {
        std::copy_n(rgb, 3, &values[x * channels]);
      }
    }
    return values;
  };
  return {picture.width, picture.height, channels, row};
}

std::uint64_t fileSavingBytes(const Raster& size, std::int64_t frames, const Encoding& encoding) {
  requireRoomInFormat(size, encoding);
  return std::max(mostEncoderBytes(size, frames, encoding),
                  NodeCall::shownBytes(size.width, size.height));
}

std::string extensionOf(const Encoding& encoding) {
  return encoding.format == "jpeg" ? ".jpg" : "." + encoding.format;
}

}  // namespace

Raster rasterOf(const RunContext& run, const Image& batch, int index) {
  const Tensor picture = ops::slice(batch.pixels, 0, index, 1);
  Raster raster = sizeOf(batch);
  raster.row = [&run, picture](int y) {
    run.throwIfCancelled();
    const ops::Uncounted chargedByCost;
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
  return fileSavingBytes(sizeOf(batch), frames, encoding);
}

void planFiles(NodeCall& call, const Image& batch, const std::string& extension, int bits) {
  const Raster size = sizeOf(batch);
  const int last = static_cast<int>(batch.pixels.size(0)) - 1;
  const Path stem = outputStem(call, {size.width, size.height, last, std::time(nullptr)});
  call.planFile({stem.string() + "_000000" + extension,
                 batch.pixels.bytes() / sizeof(float) * bits / 8, filenamePrefix.name});
}

Path saveOnce(const OutputSlot& slot, const Path& stem, const std::string& extension,
              const std::function<std::string()>& encode) {
  if (const std::optional<Path> earlier = slot.saved()) return *earlier;
  const std::string bytes = encode();
  return slot.write(stem.parent_path(), numberedNames(stem, extension), bytes);
}

void saveAndShow(NodeCall& call, const Tensor& picture, int index, const Path& stem,
                 const std::string& extension, const std::function<std::string()>& encode) {
  const OutputSlot slot = call.outputSlot(index);
  const bool wasSavedBefore = slot.saved().has_value();
  const Path file = saveOnce(slot, stem, extension, encode);
  // The C library would keep much of what the encoder freed, outside any budget.
  trimHeap();
  call.showResult(picture, index, file, wasSavedBefore);
}

void saveEach(NodeCall& call, int count, const std::function<void(int)>& save) {
  std::exception_ptr firstFailure;
  for (int index = 0; index < count; ++index) {
    try {
      if (!call.wasDelivered(index)) save(index);
    } catch (const Error&) {
      if (!firstFailure) firstFailure = std::current_exception();
    }
  }
  if (firstFailure) std::rethrow_exception(firstFailure);
}

NodeCost stillsCost(NodeCall& call, const Image& batch, const Encoding& encoding,
                    const Input<Choice>& format, int channels) {
  planFiles(call, batch, extensionOf(encoding), encoding.bits);
  const Raster size = inChannels(sizeOf(batch), channels);
  return {.hostBytes = blaming(format, [&] { return fileSavingBytes(size, 1, encoding); })};
}

void saveStills(const RunContext& run, NodeCall& call, const Image& batch, const Encoding& encoding,
                int channels) {
  const std::string extension = extensionOf(encoding);
  const Provenance provenance(run, call);
  const std::time_t now = std::time(nullptr);
  const Raster size = inChannels(sizeOf(batch), channels);
  const bool savesLater =
      call.reserveForLater(batch.pixels.bytes() / batch.pixels.size(3) * size.channels +
                           fileSavingBytes(size, 1, encoding));
  saveEach(call, static_cast<int>(batch.pixels.size(0)), [&](int i) {
    const Raster picture = inChannels(rasterOf(run, batch, i), channels);
    const Path stem = outputStem(call, {picture.width, picture.height, i, now});
    if (savesLater) {
      call.saveLater([kept = detached(picture), texts = provenance.textsOf(picture, i), encoding,
                      stem, extension, slot = call.outputSlot(i)] {
        return saveOnce(slot, stem, extension, [&] { return encodeImage(kept, encoding, texts); });
      });
      return;
    }
    saveAndShow(call, batch.picture(i), i, stem, extension,
                [&] { return encodeImage(picture, encoding, provenance.textsOf(picture, i)); });
  });
}

void saveAnimations(const RunContext& run, NodeCall& call, const Image& batch,
                    const char* extension, const AnimationEncoder& encode) {
  const int length = static_cast<int>(framesOfEach(batch.frames, batch.pixels));
  const Provenance provenance(run, call);
  saveEach(call, static_cast<int>(batch.pixels.size(0)) / length, [&](int index) {
    std::vector<Raster> frames;
    frames.reserve(length);
    for (int i = 0; i < length; ++i) frames.push_back(rasterOf(run, batch, index * length + i));
    const Raster& first = frames.at(0);
    const Path stem = outputStem(call, {first.width, first.height, index, std::time(nullptr)});
    saveAndShow(call, batch.picture(std::int64_t{index} * length), index, stem, extension,
                [&] { return encode(frames, provenance.textsOf(first, 0)); });
  });
}

NodeCost animationCost(NodeCall& call, const Image& batch, const Encoding& encoding) {
  planFiles(call, batch, "." + encoding.format);
  return {.hostBytes = savingBytes(batch, framesOfEach(batch.frames, batch.pixels), encoding)};
}

Path outputStem(const NodeCall& call, const OutputFacts& facts) {
  return call.folders().output /
         blaming(filenamePrefix, [&] { return expandOutputName(call.get(filenamePrefix), facts); });
}

}  // namespace gesso::nodes
