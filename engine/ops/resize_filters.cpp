#include "engine/ops/resize_filters.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "engine/ops/host_loops.h"
#include "engine/ops/interpolation.h"

namespace gesso::ops {
namespace {

std::vector<Taps> tapsOf(std::int64_t from, std::int64_t to, double radius,
                         double (*filter)(double)) {
  const double ratio = static_cast<double>(from) / static_cast<double>(to);
  const double stretch = std::max(ratio, 1.0);
  std::vector<Taps> all(to);
  for (std::int64_t i = 0; i < to; ++i) {
    const double centre = (static_cast<double>(i) + 0.5) * ratio;
    const auto edge = [&](double offset) {
      return std::clamp<std::int64_t>(std::llround(std::floor(centre + offset + 0.5)), 0, from);
    };
    Taps& taps = all[i];
    taps.first = edge(-radius * stretch);
    for (std::int64_t source = taps.first; source < edge(radius * stretch); ++source)
      taps.weights.push_back(filter((static_cast<double>(source) - centre + 0.5) * (1 / stretch)));
    const double total = std::accumulate(taps.weights.begin(), taps.weights.end(), 0.0);
    for (double& weight : taps.weights) weight /= total;
  }
  return all;
}

double cubic(double distance) {
  const double d = std::abs(distance);
  if (d < 1) return (1.5 * d - 2.5) * d * d + 1;
  return d < 2 ? ((2.5 - 0.5 * d) * d - 4) * d + 2 : 0;
}

double lanczos(double distance) {
  const auto sinc = [](double x) {
    return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi);
  };
  return std::abs(distance) < 3 ? sinc(distance) * sinc(distance / 3) : 0;
}

// From whole numbers up to 255 to the same.
Tensor lanczosAlong(const Tensor& levels, int dimension, std::int64_t to) {
  constexpr int fractionBits = 22;
  Shape shape = levels.shape();
  const std::int64_t from = std::exchange(shape[dimension], to);
  if (from == to) return levels;
  const std::int64_t stride = strideOf(shape, dimension);
  return computed(shape, {levels}, [&](Results out, const std::vector<Values>& in) {
    std::vector<Taps> all = tapsOf(from, to, 3, lanczos);
    for (Taps& taps : all) {
      for (double& weight : taps.weights) weight = std::round(weight * (1 << fractionBits));
    }
    inParallel(std::ssize(out) / (to * stride), to * stride, [&](std::int64_t line) {
      float* result = &out[line * to * stride];
      for (const Taps& taps : all) {
        const float* source = &in[0][(line * from + taps.first) * stride];
        for (std::int64_t i = 0; i < stride; ++i) {
          double total = 1 << (fractionBits - 1);  // Whole numbers, so the sum is exact.
          for (std::int64_t tap = 0; tap < std::ssize(taps.weights); ++tap)
            total += taps.weights[tap] * source[tap * stride + i];
          *result++ = static_cast<float>(
              std::clamp<std::int64_t>(static_cast<std::int64_t>(total) >> fractionBits, 0, 255));
        }
      }
    });
  });
}

Tensor withColours(const Tensor& levels, int (*change)(int colour, int alpha)) {
  const std::int64_t plane = levels.size(2) * levels.size(3);
  return computed(levels.shape(), {levels}, [&](Results out, const std::vector<Values>& in) {
    for (std::int64_t i = 0; i < std::ssize(out); ++i) {
      const std::int64_t toAlpha = (3 - i / plane % 4) * plane;
      const auto level = static_cast<int>(in[0][i]);
      out[i] = static_cast<float>(
          toAlpha == 0 ? level : change(level, static_cast<int>(in[0][i + toAlpha])));
    }
  });
}

struct Mix {
  float first;
  float second;
};

// What to multiply two vectors by, to turn one `part` of the way to the other. Its length changes
// evenly meanwhile.
Mix sphericalMix(const float* a, const float* b, std::int64_t channels, std::int64_t stride,
                 float part) {
  double squaresA = 0;
  double squaresB = 0;
  double product = 0;
  for (std::int64_t i = 0; i < channels * stride; i += stride) {
    squaresA += static_cast<double>(a[i]) * a[i];
    squaresB += static_cast<double>(b[i]) * b[i];
    product += static_cast<double>(a[i]) * b[i];
  }
  const double perA = squaresA > 0 ? 1 / std::sqrt(squaresA) : 0;
  const double perB = squaresB > 0 ? 1 / std::sqrt(squaresB) : 0;
  const double cosine = product * perA * perB;
  constexpr double nearlyInLine = 1 - 1e-5;
  if (cosine > nearlyInLine) return {1, 0};
  if (cosine < -nearlyInLine) return {1 - part, part};
  const double angle = std::acos(cosine);
  const double length = std::lerp(squaresA * perA, squaresB * perB, part) / std::sin(angle);
  return {static_cast<float>(std::sin((1 - part) * angle) * length * perA),
          static_cast<float>(std::sin(part * angle) * length * perB)};
}

// Each result's place among the sources, `ahead` cells on. ComfyUI gets them by resizing a ramp,
// and the rounding in that decides which cells are mixed.
Tensor placesOf(std::int64_t from, std::int64_t to, std::int64_t ahead) {
  const Tensor ramp = computed({1, 1, 1, from}, {}, [&](Results out, const auto&) {
    for (std::int64_t i = 0; i < from; ++i)
      out[i] = static_cast<float>(std::min(i + ahead, from - 1));
  });
  return interpolate(ramp, 1, to, Interpolation::Bilinear);
}

Tensor sphericallyAlong(const Tensor& x, int dimension, std::int64_t to) {
  Shape shape = x.shape();
  const std::int64_t from = std::exchange(shape[dimension], to);
  const std::int64_t channels = shape[1];
  const std::int64_t inPlane = x.size(2) * x.size(3);
  const std::int64_t outPlane = shape[2] * shape[3];
  const std::int64_t stride = strideOf(shape, dimension);
  const auto fill = [&](Results out, const std::vector<Values>& in) {
    inParallel(shape[0] * outPlane, 16 * channels, [&](std::int64_t index) {
      const std::int64_t picture = index / outPlane;
      const std::int64_t cell = index % outPlane;
      const auto source = [&](float place) {
        const std::int64_t along = cell / stride / to * from + static_cast<std::int64_t>(place);
        return &in[0][picture * channels * inPlane + along * stride + cell % stride];
      };
      const float place = in[1][cell / stride % to];
      const float* a = source(place);
      const float* b = source(in[2][cell / stride % to]);
      const Mix mix = sphericalMix(a, b, channels, inPlane, place - std::floor(place));
      for (std::int64_t c = 0; c < channels; ++c) {
        out[(picture * channels + c) * outPlane + cell] =
            mix.first * a[c * inPlane] + mix.second * b[c * inPlane];
      }
    });
  };
  return computed(shape, {x, placesOf(from, to, 0), placesOf(from, to, 1)}, fill);
}

}  // namespace

std::vector<Taps> cubicTaps(std::int64_t from, std::int64_t to) {
  return tapsOf(from, to, 2, cubic);
}

Tensor resizeLanczos(const Tensor& x, std::int64_t height, std::int64_t width) {
  Tensor levels = mapped(x, [](float value) { return static_cast<float>(levelOf(value)); });
  const bool weighsByAlpha = x.size(1) == 4 && (x.size(2) != height || x.size(3) != width);
  if (weighsByAlpha)
    levels =
        withColours(levels, [](int colour, int alpha) { return (colour * alpha + 127) / 255; });
  // Each pass rounds, so the order shows. Pillow shortens a very tall picture first.
  if (x.size(2) > 100 * x.size(3) && height < x.size(2)) levels = lanczosAlong(levels, 2, height);
  levels = lanczosAlong(levels, 3, width);
  levels = lanczosAlong(levels, 2, height);
  if (weighsByAlpha) {
    levels = withColours(levels, [](int colour, int alpha) {
      return alpha == 0 ? colour : std::min(255 * colour / alpha, 255);
    });
  }
  return mapped(levels, [](float level) { return level / 255; });
}

Tensor resizeSpherically(const Tensor& x, std::int64_t height, std::int64_t width) {
  return sphericallyAlong(sphericallyAlong(x, 3, width), 2, height);
}

}  // namespace gesso::ops
