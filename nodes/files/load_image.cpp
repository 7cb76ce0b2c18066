#include "engine/imageio/image_reader.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/dry_run.h"
#include "engine/ops/host_allocator.h"
#include "nodes/files/file_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<ImageName> file{
    .name = "image", .tooltip = "A PNG, JPEG, WebP or TIFF file under the inputs folder."};
constexpr Output<Image> image{.name = "IMAGE", .tooltip = "The picture, upright, without alpha."};
constexpr Output<ImageMask> mask{.name = "MASK", .tooltip = "1 where the picture is transparent."};

// ComfyUI's mask for a picture with no alpha.
constexpr std::int64_t blankMaskSide = 64;

struct Decoded {
  explicit Decoded(std::size_t count) : charge(count), bytes(count) {}
  ops::HostCharge charge;
  std::vector<std::uint8_t> bytes;
};

// [frames, height, width, 4] bytes. The decoder's own buffers are gone before the larger fp32
// tensors come, so a dry run need not count them.
Tensor rgbaOf(const Path& path, const ImageLayout& layout) {
  const Shape shape{layout.frames, layout.height, layout.width, 4};
  if (DryRun::isActive()) return ops::zeros(shape, DType::UInt8);
  const auto decoded = std::make_shared<Decoded>(4 * layout.pixels());
  readImage(path, layout, decoded->bytes);
  return ops::overMemory(decoded->bytes.data(), shape, DType::UInt8, decoded);
}

void execute(RunContext& /*run*/, NodeCall& call) {
  const ImageLayout layout = blaming(file, [&] { return readImageLayout(call.get(file)); });
  const Tensor rgba = blaming(file, [&] { return rgbaOf(call.get(file), layout); });
  const auto channels = [&](std::int64_t first, std::int64_t count) {
    return ops::convert(ops::slice(rgba, 3, first, count), DType::Float32) / 255;
  };
  call.set(image, {channels(0, 3)});
  call.set(mask, {layout.hasAlpha ? ops::reshape(channels(3, 1) * -1.0 + 1.0,
                                                 {layout.frames, layout.height, layout.width})
                                  : ops::zeros({layout.frames, blankMaskSide, blankMaskSide})});
}

}  // namespace

NodeType loadImage() {
  return {{.id = "LoadImage",
           .title = "Load Image",
           .summary = "Loads a picture, and its transparency as a mask.",
           .inputs = {file},
           .outputs = {image, mask}},
          execute};
}

}  // namespace gesso::nodes
