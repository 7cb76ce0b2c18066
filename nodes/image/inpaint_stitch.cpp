#include "nodes/image/crop_and_stitch.h"
#include "nodes/image/image_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Stitch> stitch{.name = "stitch",
                               .tooltip = "From the Inpaint Crop that cut the area out."};
constexpr Input<Image> image{.name = "image", .tooltip = "The repainted area, at any size."};
constexpr Input<int> feather{.name = "feather",
                             .tooltip = "How far inside the mask's edge the new pixels fade in.",
                             .initial = 8,
                             .range = {0, 256},
                             .unit = "px"};
constexpr Output<Image> result{
    .name = "IMAGE",
    .tooltip = "The whole picture. Where the mask is 0, every pixel is as it was."};

void execute(RunContext& run, NodeCall& call) {
  const Stitch& whole = call.get(stitch);
  const Tensor& patches = call.get(image).pixels;
  if (patches.size(0) % whole.pixels.size(0) != 0) {
    throw InputError(image.name,
                     badInput("The crop made {} pictures, and {} came back. Give one for each, or "
                              "the whole batch several times over.",
                              whole.pixels.size(0), patches.size(0)));
  }
  call.set(result, {stitched(run, whole, patches, call.get(feather))});
}

}  // namespace

NodeType inpaintStitch() {
  return {{.id = "InpaintStitch",
           .title = "Inpaint Stitch",
           .summary = "Puts a repainted area back where Inpaint Crop took it from.",
           .inputs = {stitch, image, feather},
           .outputs = {result}},
          execute};
}

}  // namespace gesso::nodes
