#include "nodes/common_inputs/json_input.h"
#include "nodes/image/batches.h"
#include "nodes/layout/box_preview.h"
#include "nodes/layout/layout_nodes.h"
#include "nodes/logic/any_sockets.h"

namespace gesso::nodes {
namespace {

constexpr Input<int> sideInput(const char* name, const char* tooltip) {
  return {.name = name,
          .tooltip = tooltip,
          .initial = 1024,
          .range = {64, widestInput},
          .step = 16,
          .unit = "px"};
}

constexpr Input<int> width = sideInput("width", "The width of the canvas that the boxes lie on.");
constexpr Input<int> height = sideInput("height", "The height of that canvas.");
constexpr JsonInput drawn{
    .name = "editor_state",
    .tooltip =
        R"(The boxes from back to front, each as {"x": 0, "y": 0, "width": 64, "height": 64, "metadata": {"desc": "a fox"}}.)",
    .type = "BOUNDING_BOXES"};
constexpr Input<Image> background{
    .name = "background", .tooltip = "A picture to show behind the boxes.", .optional = true};
constexpr const char* incomingName = "bboxes";
constexpr JsonInput lastIncoming{
    .name = "last_incoming",
    .tooltip =
        "The linked boxes from which those above were edited. While the link still brings "
        "these, the edited ones count.",
    .type = "BOUNDING_BOXES",
    .optional = true};

constexpr Output<Image> preview{.name = "preview", .tooltip = "The boxes, drawn and numbered."};
constexpr const char* rectanglesName = "bboxes";
constexpr const char* elementsName = "elements";

void execute(RunContext& run, NodeCall& call) {
  const layout::Canvas canvas{static_cast<double>(call.get(width)),
                              static_cast<double>(call.get(height))};
  const auto boxesAt = [&](const char* name, const Value& value) {
    return blaming(Input<Datum>{name, ""},
                   [&] { return layout::boxesIn(layout::jsonOf(value), canvas); });
  };
  std::vector<layout::Box> boxes;
  if (call.has(incomingName)) boxes = boxesAt(incomingName, plainValueAt(call, incomingName));
  if (boxes.empty() || boxes == boxesAt(lastIncoming.name, call.value(lastIncoming.name)))
    boxes = boxesAt(drawn.name, call.value(drawn.name));

  const Image* ground = call.find(background);
  call.set(preview,
           {layout::previewOf(run, boxes, canvas, ground != nullptr ? ground->rgb() : Tensor())});
  call.store(rectanglesName, {.literal = layout::asRectangles(boxes, canvas)});
  call.store(elementsName, {.literal = layout::asElements(boxes, canvas)});
}

}  // namespace

NodeType createBoundingBoxes() {
  const InputSpec incoming{.name = incomingName,
                           .type = "BOUNDING_BOX,ARRAY,STRING",
                           .tooltip = "Boxes, elements or their JSON, in place of the node's own.",
                           .optional = true};
  const OutputSpec rectangles{rectanglesName, "BOUNDING_BOX",
                              "Each box's place and size in pixels."};
  const OutputSpec elements{elementsName, "ARRAY",
                            "The boxes with their descriptions, on a grid of 1,000, for a prompt."};
  return {{.id = "CreateBoundingBoxes",
           .title = "Create Bounding Boxes",
           .summary = "Describes parts of a picture by boxes, for a model that takes a layout.",
           .inputs = {width, height, drawn, background, incoming, lastIncoming},
           .outputs = {preview, rectangles, elements},
           .isOutput = true,
           .traits = {.planning = Planning::DryRun, .canRetry = true}},
          execute};
}

}  // namespace gesso::nodes
