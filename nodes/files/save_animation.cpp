#include "engine/imaging/video_file.h"
#include "engine/node_api/gesso_only.h"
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

constexpr Input<double> videoFps{
    .name = "fps", .tooltip = fps.tooltip, .initial = 30, .range = {1, 120}};
constexpr Input<Audio> audio{
    .name = "audio", .tooltip = "No node of Gesso's makes sound.", .optional = true};
constexpr Output<Video> created{.name = "VIDEO", .tooltip = "The frames with their rate."};
constexpr Input<Video> video{.name = "video", .tooltip = "The video to save."};
constexpr Input<Choice> container{
    .name = "format", .tooltip = "Both give an MP4 file.", .among = "auto|mp4"};
constexpr Input<Choice> codec{.name = "codec", .tooltip = "Both give H.264.", .among = "auto|h264"};
constexpr Output<Image> sameImages{.name = "images",
                                   .tooltip = "The same pictures, for further nodes."};
constexpr Output<Video> sameVideo{.name = "video", .tooltip = "The same video, for further nodes."};

int millisecondsOf(const NodeCall& call) { return static_cast<int>(1000 / call.get(fps)); }

void saveMp4(RunContext& run, NodeCall& call) {
  saveAnimations(run, call, call.get(video).frames, ".mp4",
                 [&](std::span<const Raster> frames, const ImageTexts& texts) {
                   return encodeMp4(frames, call.get(video).fps, texts);
                 });
}

void savePng(RunContext& run, NodeCall& call) {
  saveAnimations(run, call, call.get(images), ".png",
                 [&](std::span<const Raster> frames, const ImageTexts& texts) {
                   return encodeAnimatedPng(frames, millisecondsOf(call), call.get(compression),
                                            texts);
                 });
}

Encoding webpEncoding(const NodeCall& call) {
  const std::string& speed = call.get(method);
  return {.format = "webp",
          .quality = call.get(quality),
          .isLossless = call.get(lossless),
          .effort = speed == "fastest"   ? 0
                    : speed == "slowest" ? 6
                                         : 4};
}

void saveWebp(RunContext& run, NodeCall& call) {
  saveAnimations(run, call, call.get(images), ".webp",
                 [&](std::span<const Raster> frames, const ImageTexts& texts) {
                   return encodeWebp(frames, millisecondsOf(call), webpEncoding(call), texts);
                 });
}

}  // namespace

NodeType saveAnimatedPng() {
  return {{.id = "SaveAnimatedPNG",
           .title = "Save Animated PNG",
           .summary = "Saves a batch as the frames of one PNG.",
           .inputs = {images, filenamePrefix, fps, compression, gessoOnly(keepsMetadata),
                      gessoOnly(wholeGraph)},
           .outputs = {sameImages},
           .isOutput = true,
           .traits = {.saves = Saves::Animations, .passes = images.name}},
          savePng,
          [](NodeCall& call) { return animationCost(call, call.get(images), {}); }};
}

NodeType saveAnimatedWebp() {
  return {{.id = "SaveAnimatedWEBP",
           .title = "Save Animated WebP",
           .summary = "Saves a batch as the frames of one WebP.",
           .inputs = {images, filenamePrefix, fps, lossless, quality, method,
                      gessoOnly(keepsMetadata), gessoOnly(wholeGraph)},
           .outputs = {sameImages},
           .isOutput = true,
           .traits = {.saves = Saves::Animations, .passes = images.name}},
          saveWebp,
          [](NodeCall& call) { return animationCost(call, call.get(images), webpEncoding(call)); }};
}

NodeType createVideo() {
  return {{.id = "CreateVideo",
           .title = "Create Video",
           .summary = "Takes a batch as the frames of a video.",
           .inputs = {images, videoFps, audio},
           .outputs = {created}},
          [](RunContext&, NodeCall& call) {
            call.set(created, {call.get(images), call.get(videoFps)});
          }};
}

NodeType saveVideo() {
  return {{.id = "SaveVideo",
           .title = "Save Video",
           .summary = "Saves a video as an MP4 file.",
           .inputs = {video, filenamePrefix, container, codec, gessoOnly(keepsMetadata),
                      gessoOnly(wholeGraph)},
           .outputs = {sameVideo},
           .isOutput = true,
           .traits = {.saves = Saves::Animations, .passes = video.name}},
          saveMp4,
          [](NodeCall& call) {
            return animationCost(call, call.get(video).frames, {.format = "mp4"});
          }};
}

}  // namespace gesso::nodes
