#include "engine/ops/image_filters.h"

#include <array>
#include <cmath>
#include <numbers>

#include "engine/ops/host_loops.h"

namespace gesso::ops {
namespace {

std::int64_t mirroredInto(std::int64_t index, std::int64_t length) {
  if (index >= 0 && index < length) return index;
  const std::int64_t period = std::max<std::int64_t>(2 * length - 2, 1);
  index = std::abs(index) % period;
  return index < length ? index : period - index;
}

Tensor filteredAlong(const Tensor& x, int dimension, const std::vector<float>& kernel) {
  const std::int64_t length = x.size(dimension);
  const std::int64_t stride = strideOf(x.shape(), dimension);
  const std::int64_t taps = std::ssize(kernel);
  return computed(x.shape(), {x}, [&](Results out, const std::vector<Values>& in) {
    inParallel(std::ssize(out) / stride, taps * stride, [&](std::int64_t item) {
      const std::int64_t along = item % length;
      float* result = &out[item * stride];
      std::fill_n(result, stride, 0.0F);
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        const float* source =
            &in[0][(item - along + mirroredInto(along + tap - taps / 2, length)) * stride];
        for (std::int64_t i = 0; i < stride; ++i) result[i] += kernel[tap] * source[i];
      }
    });
  });
}

// One channel of one picture.
struct Plane {
  const float* values;
  std::int64_t height;
  std::int64_t width;

  bool has(std::int64_t y, std::int64_t x) const {
    return y >= 0 && y < height && x >= 0 && x < width;
  }
  float nearest(std::int64_t y, std::int64_t x) const {
    return values[std::clamp<std::int64_t>(y, 0, height - 1) * width +
                  std::clamp<std::int64_t>(x, 0, width - 1)];
  }
};

struct Gradient {
  float across;
  float down;
};

Gradient sobel(const Plane& plane, std::int64_t y, std::int64_t x) {
  const auto at = [&](int down, int across) { return plane.nearest(y + down, x + across); };
  return {(at(-1, 1) - at(-1, -1)) + 2 * (at(0, 1) - at(0, -1)) + (at(1, 1) - at(1, -1)),
          (at(1, -1) - at(-1, -1)) + 2 * (at(1, 0) - at(-1, 0)) + (at(1, 1) - at(-1, 1))};
}

// Whether the gradient is stronger here than on both sides along its own direction. Of two equal
// pixels in a row or a column, the first is taken.
bool isRidge(const Plane& strength, Gradient gradient, std::int64_t y, std::int64_t x) {
  constexpr std::array<std::array<int, 2>, 4> steps{{{0, 1}, {1, 1}, {1, 0}, {1, -1}}};
  const auto eighths =
      std::lrint(std::atan2(gradient.down, gradient.across) * 4 / std::numbers::pi);
  const auto [down, across] = steps.at((eighths + 4) % 4);
  const auto at = [&](std::int64_t row, std::int64_t column) {
    return strength.has(row, column) ? strength.nearest(row, column) : 0.0F;
  };
  const float here = at(y, x);
  const float next = at(y + down, x + across);
  return here > at(y - down, x - across) && (down != 0 && across != 0 ? here > next : here >= next);
}

constexpr float weak = 0.5;

// Weak edges that touch a strong one, however distantly, become strong. The others go.
void followEdges(Results edges, std::int64_t height, std::int64_t width) {
  const Plane bounds{edges.data(), height, width};
  std::vector<std::int64_t> pending;
  pending.reserve(edges.size());
  for (std::int64_t i = 0; i < std::ssize(edges); ++i) {
    if (edges[i] == 1) pending.push_back(i);
  }
  while (!pending.empty()) {
    const std::int64_t from = pending.back();
    pending.pop_back();
    for (int around = 0; around < 9; ++around) {
      const std::int64_t y = from / width + around / 3 - 1;
      const std::int64_t x = from % width + around % 3 - 1;
      if (!bounds.has(y, x) || edges[y * width + x] != weak) continue;
      edges[pending.emplace_back(y * width + x)] = 1;
    }
  }
  std::ranges::replace(edges, weak, 0.0F);
}

}  // namespace

Tensor gaussianBlur(const Tensor& x, std::int64_t radius, double sigma) {
  std::vector<float> kernel;
  double total = 0;
  for (std::int64_t i = -radius; i <= radius; ++i) {
    total += kernel.emplace_back(
        static_cast<float>(std::exp(-static_cast<double>(i * i) / (2 * sigma * sigma))));
  }
  for (float& weight : kernel) weight = static_cast<float>(weight / total);
  return filteredAlong(filteredAlong(x, 2, kernel), 1, kernel);
}

Tensor cannyEdges(const Tensor& x, float low, float high) {
  const std::int64_t height = x.size(1);
  const std::int64_t width = x.size(2);
  const std::int64_t channels = x.size(3);
  const Shape shape{x.size(0), height, width, 1};
  Tensor grey = computed(shape, {x}, [&](Results out, const std::vector<Values>& in) {
    for (std::int64_t i = 0; i < std::ssize(out); ++i) {
      const float* pixel = &in[0][i * channels];
      out[i] = 0.299F * pixel[0] + 0.587F * pixel[1] + 0.114F * pixel[2];
    }
  });
  grey = gaussianBlur(grey, 2, 1);
  const auto planeOf = [&](Values values, std::int64_t line) {
    return Plane{&values[line / height * height * width], height, width};
  };
  const Tensor strengths = computed(shape, {grey}, [&](Results out, const std::vector<Values>& in) {
    inParallel(shape[0] * height, 16 * width, [&](std::int64_t line) {
      for (std::int64_t column = 0; column < width; ++column) {
        const auto [across, down] = sobel(planeOf(in[0], line), line % height, column);
        out[line * width + column] = std::sqrt(across * across + down * down + 1e-6F);
      }
    });
  });
  const Tensor pending = scratchCharge(height * width * std::int64_t{sizeof(std::int64_t)});
  return computed(shape, {grey, strengths}, [&](Results out, const std::vector<Values>& in) {
    inParallel(shape[0] * height, 16 * width, [&](std::int64_t line) {
      for (std::int64_t column = 0; column < width; ++column) {
        const float strength = in[1][line * width + column];
        const bool isEdge =
            strength > low &&
            isRidge(planeOf(in[1], line), sobel(planeOf(in[0], line), line % height, column),
                    line % height, column);
        out[line * width + column] = !isEdge ? 0 : strength > high ? 1 : weak;
      }
    });
    for (std::int64_t picture = 0; picture < shape[0]; ++picture)
      followEdges(out.subspan(picture * height * width, height * width), height, width);
  });
}

}  // namespace gesso::ops
