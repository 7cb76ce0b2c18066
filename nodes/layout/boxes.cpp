#include "nodes/layout/boxes.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/graph/json_fields.h"

namespace gesso::nodes::layout {
namespace {

constexpr double gridSide = 1000;
constexpr std::size_t mostColours = 5;

double coordinateOf(const Json& value, std::size_t index) {
  constexpr double farthest = 1e9;
  if (value.is_number() && std::abs(value.get<double>()) <= farthest) return value.get<double>();
  throw badInput("Box {} has {} for a coordinate. Give it numbers of pixels.", index + 1,
                 inQuotes(compactJson(value)));
}

void describe(Box& box, const Json& fields, const char* paletteName) {
  box.isText = textOf(memberOf(fields, "type")) == "text";
  box.text = textOf(memberOf(fields, "text"));
  box.description = textOf(memberOf(fields, "desc"));
  for (const Json& colour : memberOf(fields, paletteName)) {
    if (!textOf(colour).empty()) box.palette.push_back(textOf(colour));
  }
}

Box fromElement(const Json& element, std::size_t index, const Canvas& canvas) {
  const Json& edges = element.at("bbox");
  if (!edges.is_array() || edges.size() != 4) {
    throw badInput(
        "The bbox of element {} is not four numbers. Give its top, left, bottom and "
        "right, from 0 to 1000.",
        index + 1);
  }
  const auto edge = [&](std::size_t i) { return coordinateOf(edges[i], index) / gridSide; };
  Box box{std::nearbyint(std::min(edge(1), edge(3)) * canvas.width),
          std::nearbyint(std::min(edge(0), edge(2)) * canvas.height),
          std::nearbyint(std::abs(edge(3) - edge(1)) * canvas.width),
          std::nearbyint(std::abs(edge(2) - edge(0)) * canvas.height)};
  describe(box, element, "color_palette");
  if (!box.isText) box.text.clear();
  return box;
}

Box boxIn(const Json& item, std::size_t index, const Canvas& canvas) {
  if (item.is_object() && item.contains("bbox")) return fromElement(item, index, canvas);
  const auto coordinate = [&](const char* name) {
    if (item.is_object() && item.contains(name)) return coordinateOf(item.at(name), index);
    throw badInput("Box {} has no {}. Give each box x, y, width and height, or else a bbox.",
                   index + 1, name);
  };
  Box box{coordinate("x"), coordinate("y"), coordinate("width"), coordinate("height")};
  describe(box, memberOf(item, "metadata"), "palette");
  return box;
}

// The start and the length along one side, in whole pixels and with no negative length. As in
// ComfyUI they go through fractions of the side, which decides how a half is rounded.
std::pair<std::int64_t, std::int64_t> inPixels(double start, double length, double side) {
  const double first = start / side;
  const double share = length / side;
  return {std::llrint(std::min(first, first + share) * side), std::llrint(std::abs(share) * side)};
}

std::pair<std::int64_t, std::int64_t> onGrid(double start, double length, double side) {
  const auto line = [](double fraction) {
    return std::llrint(std::clamp(fraction * gridSide, 0.0, gridSide));
  };
  return std::minmax({line(start / side), line(start / side + length / side)});
}

}  // namespace

Json jsonOf(const Value& value) {
  const std::string text = value.toString();
  return trimmed(text).empty() ? Json() : parseJson(text, "The text of the boxes");
}

std::vector<Box> boxesIn(const Json& json, const Canvas& canvas) {
  if (json.is_null()) return {};
  if (!json.is_array()) return {boxIn(json, 0, canvas)};
  const Json& items = !json.empty() && json.front().is_array() ? json.front() : json;
  std::vector<Box> boxes;
  boxes.reserve(items.size());
  for (const Json& item : items) boxes.push_back(boxIn(item, boxes.size(), canvas));
  return boxes;
}

RawJson asRectangles(const std::vector<Box>& boxes, const Canvas& canvas) {
  OrderedJson pictures = OrderedJson::array();
  for (const Box& box : boxes) {
    const auto [x, width] = inPixels(box.x, box.width, canvas.width);
    const auto [y, height] = inPixels(box.y, box.height, canvas.height);
    pictures[0].push_back(OrderedJson{{"x", x}, {"y", y}, {"width", width}, {"height", height}});
  }
  return {pictures.dump()};
}

RawJson asElements(const std::vector<Box>& boxes, const Canvas& canvas) {
  OrderedJson elements = OrderedJson::array();
  for (const Box& box : boxes) {
    const auto [top, bottom] = onGrid(box.y, box.height, canvas.height);
    const auto [left, right] = onGrid(box.x, box.width, canvas.width);
    OrderedJson element{{"type", box.isText ? "text" : "obj"},
                        {"bbox", {top, left, bottom, right}}};
    if (box.isText) element["text"] = box.text;
    element["desc"] = box.description;
    for (std::size_t i = 0; i < std::min(box.palette.size(), mostColours); ++i) {
      std::string colour = box.palette[i];
      for (char& c : colour) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
      element["color_palette"].push_back(colour);
    }
    elements.push_back(std::move(element));
  }
  return {elements.dump()};
}

}  // namespace gesso::nodes::layout
