#include "engine/execution/spare_input.h"
#include "nodes/files/file_nodes.h"
#include "nodes/files/saving.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> images{.name = "images", .tooltip = "The frames, in order."};
constexpr Input<double> fps{.name = "fps",
                            .tooltip = "Frames a second.",
                            .initial = 6,
                            .range = {0.01, 1000},
                            .step = 0.01};
constexpr Input<int> compression{.name = "compress_level",
                                 .tooltip = "Higher is smaller and slower, with the same pixels.",
                                 .initial = 4,
                                 .range = {0, 9}};
constexpr Input<bool> lossless{
    .name = "lossless", .tooltip = "Keeps every pixel, in a larger file.", .initial = true};
constexpr Input<int> quality{
    .name = "quality",
    .tooltip = "How much detail to keep, or if lossless, how hard to pack.",
    .initial = 80,
    .range = {0, 100}};
constexpr Input<Choice> method{.name = "method",
                               .tooltip = "Slower gives a smaller file.",
                               .among = "default|fastest|slowest"};

using Encoder = std::function<std::string(std::span<const Raster> frames, int milliseconds,
                                          const ImageTexts& texts)>;

void save(const RunContext& run, NodeCall& call, const char* extension, const Encoder& encode) {
  if (call.wasDelivered(0)) return;
  const Image& batch = call.get(images);
  std::vector<Raster> frames;
  frames.reserve(batch.pixels.size(0));
  for (int i = 0; i < batch.pixels.size(0); ++i) frames.push_back(rasterOf(run, batch, i));
  const Raster& first = frames.at(0);
  const Path stem = outputStem(call, {first.width, first.height, 0, std::time(nullptr)});
  const std::string bytes = encode(frames, static_cast<int>(1000 / call.get(fps)),
                                   Provenance(run, call).textsOf(first, 0));
  call.showResult(batch.picture(0), 0, writeNumberedFile(stem, extension, bytes));
}

void savePng(RunContext& run, NodeCall& call) {
  save(run, call, ".png",
       [&](std::span<const Raster> frames, int milliseconds, const ImageTexts& texts) {
         return encodeAnimatedPng(frames, milliseconds, call.get(compression), texts);
       });
}

void saveWebp(RunContext& run, NodeCall& call) {
  const std::string& speed = call.get(method);
  const Encoding encoding{.format = "webp",
                          .quality = call.get(quality),
                          .isLossless = call.get(lossless),
                          .effort = speed == "fastest"   ? 0
                                    : speed == "slowest" ? 6
                                                         : 4};
  save(run, call, ".webp",
       [&](std::span<const Raster> frames, int milliseconds, const ImageTexts& texts) {
         return encodeWebp(frames, milliseconds, encoding, texts);
       });
}

}  // namespace

NodeType saveAnimatedPng() {
  return {{.id = "SaveAnimatedPNG",
           .title = "Save Animated PNG",
           .summary = "Saves a batch as the frames of one PNG.",
           .inputs = {images, filenamePrefix, fps, compression, spare(keepsMetadata)},
           .isOutput = true},
          savePng};
}

NodeType saveAnimatedWebp() {
  return {{.id = "SaveAnimatedWEBP",
           .title = "Save Animated WebP",
           .summary = "Saves a batch as the frames of one WebP.",
           .inputs = {images, filenamePrefix, fps, lossless, quality, method, spare(keepsMetadata)},
           .isOutput = true},
          saveWebp};
}

}  // namespace gesso::nodes
