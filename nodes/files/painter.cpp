#include "engine/ops/arithmetic.h"
#include "nodes/common_inputs/colour_input.h"
#include "nodes/files/file_nodes.h"
#include "nodes/files/rgba.h"
#include "nodes/image/resizing.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> base{
    .name = "image", .tooltip = "The picture to paint over: a batch's first.", .optional = true};
constexpr Input<ImageName> strokes{
    .name = "mask",
    .tooltip =
        "A picture of the strokes on a transparent ground, under the inputs folder. It is "
        "stretched to fit. Leave it empty for none."};
constexpr Input<int> width{.name = "width",
                           .tooltip = "The canvas's width, if no picture is connected.",
                           .initial = 512,
                           .range = {64, 4096},
                           .step = 64,
                           .unit = "px"};
constexpr Input<int> height{.name = "height",
                            .tooltip = "The canvas's height, if no picture is connected.",
                            .initial = 512,
                            .range = {64, 4096},
                            .step = 64,
                            .unit = "px"};
constexpr ColourInput ground{
    .name = "bg_color", .tooltip = "The canvas's colour as #RRGGBB, if no picture is connected."};
constexpr Output<Image> painted{.name = "IMAGE", .tooltip = "The picture with the strokes on it."};
constexpr Output<ImageMask> covered{.name = "MASK", .tooltip = "1 where the strokes are opaque."};

Tensor canvasOf(const NodeCall& call) {
  if (const Image* given = call.find(base)) return part(given->rgb(), 0, 0, 1);
  return ops::zeros({1, call.get(height), call.get(width), 3}) +
         ops::fromValues(ground.get(call), {3});
}

// [1, height, width, 4]
Tensor strokesIn(const Path& file) {
  ImageLayout layout = readImageLayout(file);
  layout.frames = 1;
  const Tensor rgba = rgbaOf(file, layout);
  return layout.isDeep ? rgba : ops::convert(rgba, DType::Float32) / 255;
}

void execute(RunContext& run, NodeCall& call) {
  const Tensor canvas = canvasOf(call);
  const Shape maskShape{1, canvas.size(1), canvas.size(2)};
  if (call.value(strokes.name).asText().empty()) {
    call.set(painted, {canvas});
    call.set(covered, {ops::zeros(maskShape)});
    return;
  }
  Tensor layer = blaming(strokes, [&] { return strokesIn(call.get(strokes)); });
  if (layer.size(1) != canvas.size(1) || layer.size(2) != canvas.size(2))
    layer = resizeImage(run, layer, {canvas.size(1), canvas.size(2), "lanczos"});
  const Tensor alpha = part(layer, 3, 3, 1);
  call.set(painted, {ops::addProduct(canvas, ops::slice(layer, 3, 0, 3) - canvas, alpha)});
  call.set(covered, {ops::reshape(alpha, maskShape)});
}

}  // namespace

NodeType painter() {
  InputSpec optionalStrokes = strokes;
  optionalStrokes.type = "STRING";
  optionalStrokes.optional = true;
  return {
      {.id = "Painter",
       .title = "Painter",
       .summary = "Lays painted strokes over a picture or a plain canvas, and gives their mask.",
       .inputs = {optionalStrokes, width, height, ground, base},
       .outputs = {painted, covered}},
      execute};
}

}  // namespace gesso::nodes
