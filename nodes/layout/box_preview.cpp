#include "nodes/layout/box_preview.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "engine/ops/host_loops.h"
#include "nodes/image/resizing.h"

namespace gesso::nodes::layout {
namespace {

using Colour = std::array<float, 3>;

Colour colourOf(const Box& box) {
  constexpr float grey = 140 / 255.0F;
  if (box.palette.empty()) return {grey, grey, grey};
  const std::string& colour = box.palette.front();
  const std::string digits = colour.substr(colour.starts_with('#') ? 1 : 0);
  unsigned packed = 0;
  const char* end = digits.data() + digits.size();
  if (digits.size() != 6 || std::from_chars(digits.data(), end, packed, 16).ptr != end)
    return {1, 1, 1};
  const auto part = [&](unsigned shift) {
    return static_cast<float>(packed >> shift & 255U) / 255;
  };
  return {part(16), part(8), part(0)};
}

class Painter {
 public:
  Painter(ops::Results pixels, std::int64_t height, std::int64_t width)
      : pixels_(pixels), height_(height), width_(width) {}

  void draw(const Box& box, const Canvas& canvas, std::size_t number) const {
    constexpr std::int64_t line = 2;
    const auto span = [](double start, double length, double side, std::int64_t pixels) {
      const auto at = [&](double fraction) {
        return std::llrint(std::clamp(fraction, 0.0, 1.0) * static_cast<double>(pixels));
      };
      return std::minmax({at(start / side), at(start / side + length / side)});
    };
    const auto [left, right] = span(box.x, box.width, canvas.width, width_);
    const auto [top, bottom] = span(box.y, box.height, canvas.height, height_);
    const Colour colour = colourOf(box);
    for (const std::int64_t y : {top, bottom + 1 - line})
      fill(left, y, right + 1 - left, line, colour);
    for (const std::int64_t x : {left, right + 1 - line})
      fill(x, top, line, bottom + 1 - top, colour);
    label(left, top, std::to_string(number), colour);
  }

 private:
  void fill(std::int64_t left, std::int64_t top, std::int64_t width, std::int64_t height,
            const Colour& colour) const {
    for (std::int64_t y = std::max<std::int64_t>(top, 0); y < std::min(top + height, height_);
         ++y) {
      for (std::int64_t x = std::max<std::int64_t>(left, 0); x < std::min(left + width, width_);
           ++x)
        std::ranges::copy(colour, pixels_.subspan(3 * (y * width_ + x)).begin());
    }
  }

  void label(std::int64_t left, std::int64_t top, std::string_view digits,
             const Colour& ground) const {
    // Each digit is three dots by five: an octal figure for each row, from the top.
    constexpr std::array<unsigned, 10> glyphs{075557, 026227, 071747, 071717, 055711,
                                              074717, 074757, 071111, 075757, 075717};
    const std::int64_t dot = std::max<std::int64_t>(height_ / 320, 2);
    fill(left, top, (4 * std::ssize(digits) + 1) * dot, 7 * dot, ground);
    const float ink = 0.299F * ground[0] + 0.587F * ground[1] + 0.114F * ground[2] > 0.5F ? 0 : 1;
    for (std::int64_t i = 0; i < std::ssize(digits); ++i) {
      for (unsigned place = 0; place < 15; ++place) {
        if ((glyphs.at(digits[i] - '0') >> (14 - place) & 1U) == 0) continue;
        fill(left + (4 * i + 1 + place % 3) * dot, top + (1 + place / 3) * dot, dot, dot,
             {ink, ink, ink});
      }
    }
  }

  ops::Results pixels_;
  std::int64_t height_;
  std::int64_t width_;
};

}  // namespace

Tensor previewOf(RunContext& run, const std::vector<Box>& boxes, const Canvas& canvas,
                 const Tensor& background) {
  constexpr double longestPreview = 1024;
  constexpr int dimming = 4;
  const Canvas shape = background.defined() ? Canvas{static_cast<double>(background.size(2)),
                                                     static_cast<double>(background.size(1))}
                                            : canvas;
  const double scale = std::min(longestPreview / std::max(shape.width, shape.height), 1.0);
  const std::int64_t height = std::max<std::int64_t>(std::llrint(shape.height * scale), 1);
  const std::int64_t width = std::max<std::int64_t>(std::llrint(shape.width * scale), 1);
  std::vector<Tensor> grounds;
  if (background.defined())
    grounds.push_back(
        resizeImage(run, ops::slice(background, 0, 0, 1), {height, width, "lanczos"}));
  return ops::computed({1, height, width, 3}, grounds,
                       [&](ops::Results out, const std::vector<ops::Values>& in) {
                         for (std::size_t i = 0; i < out.size(); ++i) {
                           const long level = in.empty() ? 128 : std::lrint(in[0][i] * 255);
                           const long dimmed = level / dimming;
                           out[i] = static_cast<float>(dimmed) / 255;
                         }
                         const Painter painter(out, height, width);
                         for (std::size_t i = 0; i < boxes.size(); ++i)
                           painter.draw(boxes[i], canvas, i + 1);
                       });
}

}  // namespace gesso::nodes::layout
