#include "engine/imageio/image_reader.h"
#include "engine/ops/arithmetic.h"
#include "nodes/files/file_nodes.h"
#include "nodes/files/rgba.h"

namespace gesso::nodes {
namespace {

constexpr Input<ImageName> file{
    .name = "image", .tooltip = "A PNG, JPEG, WebP, TIFF or EXR file under the inputs folder."};
constexpr Input<Choice> channel{
    .name = "channel",
    .tooltip = "Alpha gives 1 where the picture is transparent; a colour, 1 where it is bright.",
    .among = "alpha|red|green|blue"};
constexpr Output<Image> image{.name = "IMAGE", .tooltip = "The picture, upright, without alpha."};
constexpr Output<ImageMask> mask{.name = "MASK", .tooltip = "1 where the picture is transparent."};
constexpr Output<ImageMask> channelMask{.name = "MASK", .tooltip = "The chosen channel."};

// ComfyUI's mask for a picture with no alpha.
constexpr std::int64_t blankMaskSide = 64;

Tensor channelsOf(const Tensor& rgba, std::int64_t first, std::int64_t count) {
  const Tensor part = ops::slice(rgba, 3, first, count);
  return rgba.dtype() == DType::Float32 ? ops::copy(part)
                                        : ops::convert(part, DType::Float32) / 255;
}

ImageMask maskOf(const Tensor& rgba, std::int64_t index) {
  const Tensor values =
      index == 3 ? ops::complement(channelsOf(rgba, 3, 1)) : channelsOf(rgba, index, 1);
  return {ops::reshape(values, {rgba.size(0), rgba.size(1), rgba.size(2)})};
}

void loadBoth(RunContext& /*run*/, NodeCall& call) {
  const ImageLayout layout = blaming(file, [&] { return readImageLayout(call.get(file)); });
  const Tensor rgba = blaming(file, [&] { return rgbaOf(call.get(file), layout); });
  call.set(image, {channelsOf(rgba, 0, 3)});
  call.set(mask, layout.hasAlpha
                     ? maskOf(rgba, 3)
                     : ImageMask{ops::zeros({layout.frames, blankMaskSide, blankMaskSide})});
}

void loadChannel(RunContext& /*run*/, NodeCall& call) {
  const Tensor rgba =
      blaming(file, [&] { return rgbaOf(call.get(file), readImageLayout(call.get(file))); });
  const std::size_t index = std::string_view("rgba").find(call.get(channel).front());
  call.set(channelMask, maskOf(ops::slice(rgba, 0, 0, 1), static_cast<std::int64_t>(index)));
}

}  // namespace

NodeType loadImage() {
  return {{.id = "LoadImage",
           .title = "Load Image",
           .summary = "Loads a picture, and its transparency as a mask.",
           .inputs = {file},
           .outputs = {image, mask}},
          loadBoth};
}

NodeType loadImageOutput() {
  return {{.id = "LoadImageOutput",
           .title = "Load Image (from Outputs)",
           .summary = "The same as Load Image, since a graph may read only the inputs folder. Send "
                      "a result there from the gallery.",
           .inputs = {file},
           .outputs = {image, mask}},
          loadBoth};
}

NodeType loadImageMask() {
  return {{.id = "LoadImageMask",
           .title = "Load Image (as Mask)",
           .summary = "Loads one channel of a picture as a mask.",
           .inputs = {file, channel},
           .outputs = {channelMask}},
          loadChannel};
}

}  // namespace gesso::nodes
