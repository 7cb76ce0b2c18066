#include <array>

#include "engine/ops/arithmetic.h"
#include "engine/os/disk_room.h"
#include "nodes/files/file_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> images{.name = "images", .tooltip = "The pictures to show."};
constexpr Output<Image> sameImages{.name = "images",
                                   .tooltip = "The same pictures, for further nodes."};
constexpr Input<Image> before{
    .name = "image_a", .tooltip = "The pictures to show on the left.", .optional = true};
constexpr Input<Image> after{
    .name = "image_b", .tooltip = "The pictures to show on the right.", .optional = true};

Tensor itemOf(const Tensor& pixels, int index) {
  return ops::reshape(ops::slice(pixels, 0, index, 1),
                      {pixels.size(1), pixels.size(2), pixels.size(3)});
}

void show(NodeCall& call, bool reportsProgress) {
  const Tensor& pixels = call.get(images).pixels;
  const int count = static_cast<int>(pixels.size(0));
  for (int i = 0; i < count; ++i) {
    if (call.wasDelivered(i)) continue;
    if (reportsProgress) call.reportProgress(i, count);
    call.showResult(itemOf(pixels, i), i);
  }
}

std::uint64_t showingBytes(const Image* batch) {
  if (batch == nullptr) return 0;
  return NodeCall::shownBytes(batch->pixels.size(2), batch->pixels.size(1), batch->pixels.size(3));
}

NodeCost showingCost(NodeCall& call) { return {.hostBytes = showingBytes(call.find(images))}; }

// The studio and the server keep each preview as a file, on the disk of the job's work folder. They
// cannot hold a job back once it has shown the picture, so it waits for room here.
void requireRoomToKeep(NodeCall& call, std::uint64_t pixelBytes) {
  const Path& work = call.folders().work;
  if (!call.wantsPixels() || work.empty()) return;
  try {
    requireRoom(work.parent_path(), pixelBytes / sizeof(float));
  } catch (const FullDiskError&) {
    throw;
  } catch (const Error&) {
    // With a folder that cannot be written at all, the studio keeps its previews elsewhere.
  }
}

NodeCost comparingCost(NodeCall& call) {
  if (!call.has(before.name) && !call.has(after.name))
    call.warn(before.name, "Nothing is connected, so there is nothing to compare.");
  return {.hostBytes = std::max(showingBytes(call.find(before)), showingBytes(call.find(after)))};
}

// The two batches take turns, as comparesPictures() says.
void compare(RunContext& /*run*/, NodeCall& call) {
  const std::array sides{call.find(before), call.find(after)};
  std::uint64_t bytes = 0;
  std::int64_t pairs = 0;
  for (const Image* side : sides) {
    if (side == nullptr) continue;
    bytes += side->pixels.bytes();
    pairs = std::max(pairs, side->pixels.size(0));
  }
  requireRoomToKeep(call, bytes);
  for (int i = 0; i < 2 * pairs; ++i) {
    const Image* side = sides.at(i % 2);
    // Asking of the absent ones too keeps the next call's first number even.
    if (!call.wasDelivered(i) && side != nullptr && i / 2 < side->pixels.size(0))
      call.showResult(itemOf(side->pixels, i / 2), i);
  }
}

}  // namespace

NodeType imageCompare() {
  return {{.id = "ImageCompare",
           .title = "Compare Images",
           .summary = "Shows two pictures side by side in the studio, without saving them.",
           .inputs = {before, after},
           .isOutput = true},
          compare,
          comparingCost};
}

NodeType previewImage() {
  return {{.id = "PreviewImage",
           .title = "Preview Image",
           .summary = "Shows pictures in the studio without saving them.",
           .inputs = {images},
           .outputs = {sameImages},
           .isOutput = true,
           .traits = {.passes = images.name}},
          [](RunContext& /*run*/, NodeCall& call) {
            requireRoomToKeep(call, call.get(images).pixels.bytes());
            show(call, false);
          },
          showingCost};
}

// ComfyUI's clients tell these pictures apart by the progress message before each.
NodeType saveImageWebsocket() {
  return {{.id = "SaveImageWebsocket",
           .title = "Save Image (Websocket)",
           .summary = "Sends pictures to the server's client as PNGs, without saving them. "
                      "Elsewhere it is Preview Image.",
           .inputs = {images},
           .isOutput = true},
          [](RunContext& /*run*/, NodeCall& call) { show(call, true); },
          showingCost};
}

}  // namespace gesso::nodes
