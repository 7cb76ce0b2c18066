#include <bit>
#include <random>

#include "engine/graph/coerce.h"
#include "engine/graph/json_fields.h"
#include "engine/ops/host_loops.h"
#include "nodes/common_inputs/json_input.h"
#include "nodes/image/batches.h"
#include "nodes/image/image_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> image{.name = "image", .tooltip = "The picture to cut from."};
constexpr Input<int> width{.name = "width",
                           .tooltip = "The width to keep, as far as the picture reaches.",
                           .initial = 512,
                           .range = {1, widestInput},
                           .unit = "px"};
constexpr Input<int> height{.name = "height",
                            .tooltip = "The height to keep, as far as the picture reaches.",
                            .initial = 512,
                            .range = {1, widestInput},
                            .unit = "px"};
constexpr Input<int> left{.name = "x",
                          .tooltip = "The first column to keep.",
                          .initial = 0,
                          .range = {0, widestInput},
                          .unit = "px"};
constexpr Input<int> top{.name = "y",
                         .tooltip = "The first row to keep.",
                         .initial = 0,
                         .range = {0, widestInput},
                         .unit = "px"};
constexpr Output<Image> result{.name = "IMAGE", .tooltip = "The part that was kept."};
constexpr JsonInput region{.name = "crop_region",
                           .tooltip = "The rectangle to keep, in pixels.",
                           .type = "BOUNDING_BOX",
                           .initial = R"({"x": 0, "y": 0, "width": 512, "height": 512})"};
constexpr Input<Image> images{.name = "images", .tooltip = "The pictures to cut from."};
constexpr Input<Seed> seed{.name = "seed",
                           .tooltip = "Decides the place, which is the same for all."};
constexpr Output<Image> results{.name = "images",
                                .tooltip = "The parts that were kept, in 8 bits."};

Tensor cropped(const Tensor& pixels, std::int64_t x, std::int64_t y, std::int64_t columns,
               std::int64_t rows) {
  const auto cut = [](const Tensor& from, int dimension, std::int64_t start, std::int64_t length) {
    return part(from, dimension, std::min(start, from.size(dimension) - 1), length);
  };
  return cut(cut(pixels, 1, y, rows), 2, x, columns);
}

void execute(RunContext& /*run*/, NodeCall& call) {
  call.set(result, {cropped(call.get(image).pixels, call.get(left), call.get(top), call.get(width),
                            call.get(height))});
}

void cropToRegion(RunContext& /*run*/, NodeCall& call) {
  const Json box = region.get(call);
  if (!box.is_object()) {
    throw InputError(region.name, badInput("It is a list of boxes. Give one, such as {}.",
                                           std::string_view(region.initial)));
  }
  const auto field = [&](const Input<int>& like) {
    const Value given = box.contains(like.name) ? valueFromJson(box[like.name]) : like.initial;
    try {
      return coerce(like, given).asInteger();
    } catch (const Error& error) {
      throw InputError(region.name, badInput("In its {}, {}", std::string_view(like.name),
                                             std::string_view(error.what())));
    }
  };
  call.set(result,
           {cropped(call.get(image).pixels, field(left), field(top), field(width), field(height))});
}

void makeBox(RunContext& /*run*/, NodeCall& call) {
  Json box = Json::object();
  for (const Input<int>& input : {left, top, width, height}) box[input.name] = call.get(input);
  call.store(region.type, {.literal = valueFromJson(box)});
}

// `placeWithin` gives the start, from how much of a side is left over.
void cropEach(NodeCall& call, const std::function<std::int64_t(std::int64_t spare)>& placeWithin) {
  const Tensor& pixels = call.get(images).pixels;
  const std::int64_t x = placeWithin(std::max<std::int64_t>(pixels.size(2) - call.get(width), 0));
  const std::int64_t y = placeWithin(std::max<std::int64_t>(pixels.size(1) - call.get(height), 0));
  const Tensor kept = cropped(pixels, x, y, call.get(width), call.get(height));
  call.set(results, {ops::mapped(kept, [](float value) {
             return static_cast<float>(ops::levelOf(value)) / 255;
           })});
}

void cropMiddle(RunContext& /*run*/, NodeCall& call) {
  cropEach(call, [](std::int64_t spare) { return spare / 2; });
}

// As NumPy's randint draws: the generator's low bits, again and again until they are in range.
void cropAnywhere(RunContext& /*run*/, NodeCall& call) {
  std::mt19937 generator(call.get(seed) % UINT32_MAX);
  cropEach(call, [&](std::int64_t spare) -> std::int64_t {
    const std::uint64_t bits = std::bit_ceil(static_cast<std::uint64_t>(spare) + 1) - 1;
    while (spare > 0) {
      if (const auto drawn = static_cast<std::int64_t>(generator() & bits); drawn <= spare)
        return drawn;
    }
    return 0;
  });
}

}  // namespace

NodeType imageCrop() {
  return {{.id = "ImageCrop",
           .title = "Image Crop",
           .summary = "Cuts a rectangle out of a picture.",
           .inputs = {image, width, height, left, top},
           .outputs = {result}},
          execute};
}

NodeType imageCropToBox() {
  return {{.id = "ImageCropV2",
           .title = "Crop Image",
           .summary = "Cuts a bounding box out of a picture.",
           .inputs = {image, region},
           .outputs = {result}},
          cropToRegion};
}

NodeType boundingBox() {
  return {{.id = "PrimitiveBoundingBox",
           .title = "Bounding Box",
           .summary = "A rectangle, for the nodes that take one.",
           .inputs = {left, top, width, height},
           .outputs = {{.name = region.type, .type = region.type, .tooltip = "The rectangle."}}},
          makeBox};
}

NodeType centerCropImages() {
  return {{.id = "CenterCropImages",
           .title = "Crop Image (Center)",
           .summary = "Cuts a rectangle out of the middle of pictures.",
           .inputs = {images, width, height},
           .outputs = {results}},
          cropMiddle};
}

NodeType randomCropImages() {
  return {{.id = "RandomCropImages",
           .title = "Crop Image (Random)",
           .summary = "Cuts a rectangle out of pictures at a random place.",
           .inputs = {images, width, height, seed},
           .outputs = {results}},
          cropAnywhere};
}

}  // namespace gesso::nodes
