#include <cmath>

#include "nodes/common_inputs/dependent_input.h"
#include "nodes/image/image_nodes.h"
#include "nodes/image/resizing.h"

namespace gesso::nodes {
namespace {

constexpr const char* imageOrMask = "IMAGE,MASK";
constexpr const char* typeGroup = "input_type";

constexpr Input<int> sideInput(const char* name, const char* tooltip) {
  return {
      .name = name, .tooltip = tooltip, .initial = 512, .range = {0, widestInput}, .unit = "px"};
}

constexpr const char* given = "input";
constexpr const char* model = "resize_type.match";
constexpr const char* resized = "resized";
constexpr Input<Choice> rule{
    .name = "resize_type",
    .tooltip = "What decides the new size.",
    .among =
        "scale dimensions|scale by multiplier|scale longer dimension|scale shorter dimension|"
        "scale width|scale height|scale total pixels|match size|scale to multiple"};
constexpr auto width = sideInput("resize_type.width", "The new width. 0 keeps the proportions.");
constexpr auto height = sideInput("resize_type.height", "The new height. 0 keeps the proportions.");
constexpr auto longer = sideInput("resize_type.longer_size", "The longer side's new length.");
constexpr auto shorter = sideInput("resize_type.shorter_size", "The shorter side's new length.");
constexpr Input<Choice> crop{.name = "resize_type.crop",
                             .tooltip = "When the proportions change: stretch, or keep the centre.",
                             .among = "disabled|center",
                             .initial = "center"};
constexpr Input<double> factor{.name = "resize_type.multiplier",
                               .tooltip = "What to multiply each side by.",
                               .initial = 1,
                               .range = {0.01, 8},
                               .step = 0.01};
constexpr Input<double> megapixels{.name = "resize_type.megapixels",
                                   .tooltip = "The new area, in units of 1024×1024.",
                                   .initial = 1,
                                   .range = {0.01, 16},
                                   .step = 0.01};
constexpr Input<int> multiple{
    .name = "resize_type.multiple",
    .tooltip = "Each side is rounded down to a multiple of this, and the picture fills that.",
    .initial = 8,
    .range = {1, widestInput}};
constexpr Input<Choice> method{
    .name = "scale_method",
    .tooltip = "Lanczos is the sharpest, and works in 8 bits. Area suits shrinking.",
    .among = "nearest-exact|bilinear|area|bicubic|lanczos",
    .initial = "area"};

// Of an image or a mask: rows are dimension 1 of both, and columns dimension 2.
const Tensor& pixelsAt(const NodeCall& call, const char* socket) {
  if (call.datum(socket).type == socketType<ImageMask>)
    return call.get(Input<ImageMask>{socket, ""}).values;
  return call.get(Input<Image>{socket, ""}).pixels;
}

Resize scaledBy(const Tensor& x, double by) {
  return {scaledSide(x.size(1), by), scaledSide(x.size(2), by)};
}

// The side that is `from` long becomes `to`.
Resize withSide(const Tensor& x, std::int64_t from, std::int64_t to) {
  const auto side = [&](int dimension) {
    return scaledSide(to, static_cast<double>(x.size(dimension)) / static_cast<double>(from));
  };
  return {side(1), side(2)};
}

// Nothing if both are 0.
std::optional<Resize> withSides(const Tensor& x, std::int64_t rows, std::int64_t columns,
                                bool crops = false) {
  if (rows == 0 && columns == 0) return std::nullopt;
  if (columns == 0) columns = std::max<std::int64_t>(scaledSide(x.size(2), rows, x.size(1)), 1);
  if (rows == 0) rows = std::max<std::int64_t>(scaledSide(x.size(1), columns, x.size(2)), 1);
  return Resize{.height = rows, .width = columns, .crops = crops};
}

// The least size with the proportions of `x` that covers its sides rounded down to a multiple.
std::optional<Resize> coveringMultiples(const Tensor& x, std::int64_t unit) {
  const std::int64_t rows = x.size(1) / unit * unit;
  const std::int64_t columns = x.size(2) / unit * unit;
  if (rows == 0 || columns == 0 || (rows == x.size(1) && columns == x.size(2))) return std::nullopt;
  const double down = static_cast<double>(rows) / static_cast<double>(x.size(1));
  const double across = static_cast<double>(columns) / static_cast<double>(x.size(2));
  const auto covering = [&](int dimension, double by, std::int64_t least) {
    return std::max<std::int64_t>(std::ceil(static_cast<double>(x.size(dimension)) * by), least);
  };
  return across >= down ? Resize{covering(1, across, rows), columns}
                        : Resize{rows, covering(2, down, columns)};
}

// Nothing if the picture stays as it is.
std::optional<Resize> newSizeOf(const NodeCall& call, const Tensor& x) {
  const std::string& chosen = call.get(rule);
  if (chosen == "scale dimensions")
    return withSides(x, call.get(height), call.get(width), call.get(crop) == "center");
  if (chosen == "scale by multiplier") return scaledBy(x, call.get(factor));
  if (chosen == "scale longer dimension")
    return withSide(x, std::max(x.size(1), x.size(2)), call.get(longer));
  if (chosen == "scale shorter dimension")
    return withSide(x, std::min(x.size(1), x.size(2)), call.get(shorter));
  if (chosen == "scale width") return withSides(x, 0, call.get(width));
  if (chosen == "scale height") return withSides(x, call.get(height), 0);
  if (chosen == "scale to multiple") return coveringMultiples(x, call.get(multiple));
  if (chosen == "scale total pixels") {
    const double area = std::floor(call.get(megapixels) * 1024 * 1024);
    return scaledBy(x, std::sqrt(area / static_cast<double>(x.size(1) * x.size(2))));
  }
  const Tensor& other = pixelsAt(call, model);
  return withSides(x, other.size(1), other.size(2), call.get(crop) == "center");
}

void execute(RunContext& run, NodeCall& call) {
  const bool isMask = call.datum(given).type == socketType<ImageMask>;
  Tensor x = pixelsAt(call, given);
  if (std::optional<Resize> to = newSizeOf(call, x)) {
    const Shape before = x.shape();
    to->method = call.get(method);
    x = blaming(rule, [&] { return isMask ? resizeMask(x, *to) : resizeImage(run, x, *to); });
    if (call.get(rule) == "scale to multiple") {
      for (const int dimension : {1, 2}) {
        const std::int64_t kept = before[dimension] / call.get(multiple) * call.get(multiple);
        x = part(x, dimension, (x.size(dimension) - kept) / 2, kept);
      }
    }
  }
  if (isMask) return call.set(Output<ImageMask>{resized, ""}, {x});
  call.set(Output<Image>{resized, ""}, {x});
}

}  // namespace

NodeType resizeImageOrMask() {
  const InputSpec input{.name = given,
                        .type = imageOrMask,
                        .tooltip = "The picture or the mask to resize.",
                        .matchGroup = typeGroup};
  const InputSpec match{
      .name = model, .type = imageOrMask, .tooltip = "A picture or a mask that has the new size."};
  return {{.id = "ResizeImageMaskNode",
           .title = "Resize Image/Mask",
           .summary = "Resizes a picture or a mask by its sides, its area or another's size.",
           .inputs = {input, rule, shownFor("scale dimensions", width),
                      shownFor("scale dimensions", height), shownFor("scale dimensions", crop),
                      shownFor("scale by multiplier", factor),
                      shownFor("scale longer dimension", longer),
                      shownFor("scale shorter dimension", shorter), shownFor("scale width", width),
                      shownFor("scale height", height), shownFor("scale total pixels", megapixels),
                      shownFor("match size", match), shownFor("match size", crop),
                      shownFor("scale to multiple", multiple), method},
           .outputs = {{.name = resized,
                        .type = socketType<Datum>,
                        .tooltip = "The same at its new size.",
                        .matchGroup = typeGroup}}},
          execute};
}

}  // namespace gesso::nodes
