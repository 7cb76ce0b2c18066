#include "nodes/image/image_nodes.h"
#include "nodes/image/resizing.h"
#include "nodes/image/upscale_model_socket.h"

namespace gesso::nodes {
namespace {

constexpr Input<Upscaler> model{
    .name = "upscale_model",
    .tooltip = "The model, which decides how many times larger the picture gets."};
constexpr Input<Image> image{
    .name = "image", .tooltip = "The picture. Its alpha, if it has one, is resized bilinearly."};
constexpr Output<Image> result{.name = "IMAGE", .tooltip = "The enlarged picture."};

void execute(RunContext& run, NodeCall& call) {
  const Upscaler& upscaler = call.get(model);
  const Image& pictures = call.get(image);
  const Resize to{pictures.pixels.size(1) * upscaler.scale(),
                  pictures.pixels.size(2) * upscaler.scale()};
  blaming(image, [&] { requireSize(1, to.height, to.width); });
  Tensor pixels =
      upscalePictures(run, upscaler, pictures.rgb(), [&](std::int64_t done, std::int64_t tiles) {
        call.reportProgress(static_cast<int>(done), static_cast<int>(tiles));
      });
  if (pictures.pixels.size(3) == 4)
    pixels = ops::concat(pixels, resizeImage(run, part(pictures.pixels, 3, 3, 1), to), 3);
  call.set(result, {pixels});
}

}  // namespace

NodeType imageUpscaleWithModel() {
  return {{.id = "ImageUpscaleWithModel",
           .title = "Upscale Image (using Model)",
           .summary = "Enlarges a picture with an ESRGAN model, in tiles.",
           .inputs = {model, image},
           .outputs = {result}},
          execute};
}

}  // namespace gesso::nodes
