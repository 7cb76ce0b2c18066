#include "engine/ops/morphology.h"

#include "engine/ops/host_loops.h"

namespace gesso::ops {
namespace {

constexpr auto larger = [](float a, float b) { return std::max(a, b); };
constexpr auto smaller = [](float a, float b) { return std::min(a, b); };

struct Window {
  std::int64_t before;
  std::int64_t after;
};

std::int64_t channelsOf(const Tensor& x) { return x.shape().size() == 4 ? x.size(3) : 1; }

// In place, along `count` items of `stride` numbers. Each pass doubles the window.
template <typename Pick>
void spread(float* line, std::int64_t count, std::int64_t stride, Window window, Pick pick) {
  const std::int64_t length = count * stride;
  const std::int64_t before = std::min(window.before, count - 1);
  const std::int64_t after = std::min(window.after, count - 1);
  for (std::int64_t reach = 0; reach < after; reach += reach + 1) {
    const std::int64_t step = std::min(reach + 1, after - reach) * stride;
    for (std::int64_t i = 0; i + step < length; ++i) line[i] = pick(line[i], line[i + step]);
  }
  for (std::int64_t reach = 0; reach < before; reach += reach + 1) {
    const std::int64_t step = std::min(reach + 1, before - reach) * stride;
    for (std::int64_t i = length - 1; i >= step; --i) line[i] = pick(line[i], line[i - step]);
  }
}

template <typename Pick>
Tensor overSquare(const Tensor& x, Window window, Pick pick) {
  const std::int64_t height = x.size(1);
  const std::int64_t width = x.size(2);
  const std::int64_t channels = channelsOf(x);
  const std::int64_t row = width * channels;
  return computed(x.shape(), {x}, [&](Results out, const std::vector<Values>& in) {
    std::ranges::copy(in[0], out.begin());
    inParallel(x.size(0) * height, row,
               [&](std::int64_t y) { spread(&out[y * row], width, channels, window, pick); });
    inParallel(x.size(0), height * row,
               [&](std::int64_t i) { spread(&out[i * height * row], height, row, window, pick); });
  });
}

// Each pixel takes from the four that are `step` away.
template <typename Pick>
Tensor overCross(const Tensor& x, std::int64_t step, Pick pick) {
  const std::int64_t height = x.size(1);
  const std::int64_t row = x.size(2) * channelsOf(x);
  const std::int64_t across = step * channelsOf(x);
  return computed(x.shape(), {x}, [&](Results out, const std::vector<Values>& in) {
    inParallel(x.size(0) * height, row, [&](std::int64_t line) {
      const float* here = &in[0][line * row];
      const float* above = line % height >= step ? here - step * row : here;
      const float* below = line % height + step < height ? here + step * row : here;
      for (std::int64_t i = 0; i < row; ++i) {
        const float sideways =
            pick(here[i >= across ? i - across : i], here[i + across < row ? i + across : i]);
        out[line * row + i] = pick(pick(here[i], sideways), pick(above[i], below[i]));
      }
    });
  });
}

template <typename Pick>
Tensor overDiamond(Tensor x, std::int64_t radius, Pick pick) {
  radius = std::min(radius, x.size(1) + x.size(2));
  for (std::int64_t reach = 0; reach < radius;) {
    // Five diamonds any further apart would leave gaps next to an edge.
    const std::int64_t step = std::min(reach / 2 + 1, radius - reach);
    x = overCross(x, step, pick);
    reach += step;
  }
  return x;
}

}  // namespace

Tensor dilate(const Tensor& x, std::int64_t side) {
  return overSquare(x, {side / 2, (side - 1) / 2}, larger);
}
Tensor erode(const Tensor& x, std::int64_t side) {
  return overSquare(x, {side / 2, (side - 1) / 2}, smaller);
}

Tensor dilateBack(const Tensor& x, std::int64_t side) {
  return overSquare(x, {(side - 1) / 2, side / 2}, larger);
}

Tensor dilateByDiamond(const Tensor& x, std::int64_t radius) {
  return overDiamond(x, radius, larger);
}

Tensor erodeByDiamond(const Tensor& x, std::int64_t radius) {
  return overDiamond(x, radius, smaller);
}

}  // namespace gesso::ops
