#pragma once

#include <string>
#include <vector>

#include "engine/core/json.h"
#include "engine/graph/value.h"

namespace gesso::nodes::layout {

struct Canvas {
  double width = 0;
  double height = 0;
};

// A described part of a picture, in the canvas's pixels. A size may be negative.
struct Box {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
  bool isText = false;
  std::string text;  // What is written there.
  std::string description;
  std::vector<std::string> palette;  // "#RRGGBB"

  bool operator==(const Box&) const = default;
};

// The JSON that a wire brings, as such or as a text. Null for nothing. Throws an Error for a text
// that is no JSON.
Json jsonOf(const Value& value);

// Reads one or a list of ComfyUI's boxes, the first of a list of such lists, or its elements, which
// are on a grid of 1,000. Throws an Error for anything else.
std::vector<Box> boxesIn(const Json& json, const Canvas& canvas);

// What a BOUNDING_BOX wire carries: for one picture, a list of rectangles in whole pixels.
RawJson asRectangles(const std::vector<Box>& boxes, const Canvas& canvas);
// Each with its top, left, bottom and right on a grid of 1,000.
RawJson asElements(const std::vector<Box>& boxes, const Canvas& canvas);

}  // namespace gesso::nodes::layout
