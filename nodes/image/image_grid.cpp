#include "nodes/image/image_nodes.h"
#include "nodes/image/resizing.h"

namespace gesso::nodes {
namespace {

constexpr Input<int> cellSide(const char* name, const char* tooltip) {
  return {.name = name, .tooltip = tooltip, .initial = 256, .range = {32, 2048}, .unit = "px"};
}

constexpr Input<Image> images{.name = "images", .tooltip = "A batch, or a list of batches."};
constexpr Input<int> columns{
    .name = "columns", .tooltip = "How many pictures a row has.", .initial = 4, .range = {1, 20}};
constexpr auto cellWidth = cellSide("cell_width", "The width that each is stretched to.");
constexpr auto cellHeight = cellSide("cell_height", "The height that each is stretched to.");
constexpr Input<int> gap{.name = "padding",
                         .tooltip = "The black space between them.",
                         .initial = 4,
                         .range = {0, 50},
                         .unit = "px"};
constexpr Output<Image> grid{.name = "images", .tooltip = "One picture of them all."};

void execute(RunContext& run, NodeCall& call) {
  std::vector<Tensor> pictures;
  for (const Image& batch : call.getList(images)) {
    for (std::int64_t i = 0; i < batch.pixels.size(0); ++i)
      pictures.push_back(ops::slice(batch.pixels, 0, i, 1));
  }
  if (pictures.empty())
    throw InputError(images.name, badInput("The list is empty. Give it at least one picture."));
  const std::int64_t perRow = call.get(columns);
  const std::int64_t across = call.get(cellWidth) + call.get(gap);
  const std::int64_t down = call.get(cellHeight) + call.get(gap);
  const std::int64_t rows = (std::ssize(pictures) + perRow - 1) / perRow;
  const Shape shape{1, rows * down - call.get(gap), perRow * across - call.get(gap), 3};
  requireSize(1, shape[1], shape[2]);
  ops::Assembly whole(shape);
  for (std::int64_t i = 0; i < std::ssize(pictures); ++i) {
    const Tensor cell =
        resizeImage(run, pictures[i], {call.get(cellHeight), call.get(cellWidth), "lanczos"});
    whole.add(withChannels(cell, 3), {0, i / perRow * down, i % perRow * across});
  }
  call.set(grid, {whole.whole()});
}

}  // namespace

NodeType imageGrid() {
  return {{.id = "ImageGrid",
           .title = "Make Image Grid",
           .summary = "Lays pictures out in rows, as one picture.",
           .inputs = {images, columns, cellWidth, cellHeight, gap},
           .outputs = {grid},
           .traits = {.takesLists = true}},
          execute};
}

}  // namespace gesso::nodes
