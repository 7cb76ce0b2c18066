#include "engine/sampling/brownian_path.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace gesso {
namespace {

// The first word of NumPy's SeedSequence with a pool of 24, which is O'Neill's seed_seq_fe.
std::uint32_t spawnedSeed(std::uint64_t entropy, std::initializer_list<std::uint64_t> spawnKey) {
  std::uint32_t multiplier = 0x43b0d7e5;
  const auto hashed = [&](std::uint32_t word) {
    word ^= multiplier;
    word *= multiplier *= 0x931e8875;
    return word ^ (word >> 16);
  };
  const auto mixInto = [&](std::uint32_t& target, std::uint32_t word) {
    target = 0xca01f9dd * target - 0x4973f715 * hashed(word);
    target ^= target >> 16;
  };
  std::array<std::uint32_t, 24> pool{static_cast<std::uint32_t>(entropy),
                                     static_cast<std::uint32_t>(entropy >> 32)};
  for (std::uint32_t& word : pool) word = hashed(word);
  for (const std::uint32_t& source : pool) {
    for (std::uint32_t& target : pool) {
      if (&target != &source) mixInto(target, source);
    }
  }
  for (std::uint64_t number : spawnKey) {
    do {
      for (std::uint32_t& target : pool) mixInto(target, static_cast<std::uint32_t>(number));
    } while ((number >>= 32) != 0);
  }
  constexpr std::uint32_t outputKey = 0x8b51f9dd;
  const std::uint32_t word = (pool.front() ^ outputKey) * (outputKey * 0x58f38ded);
  return word ^ (word >> 16);
}

// As Python's round(x, 6). Half of all midpoints are near ties, so only exact decimals will do.
double onGrid(double x) {
  std::array<char, 64> digits{};
  const auto written =
      std::to_chars(digits.data(), digits.data() + digits.size(), x, std::chars_format::fixed, 6);
  std::from_chars(digits.data(), written.ptr, x);
  return x;
}

struct Span {
  double start = 0;
  double end = 0;
  std::uint64_t place = 0;  // Among the spans of its depth.
  std::uint64_t depth = 0;

  bool holds(double level) const { return start < level && level < end; }
};

}  // namespace

// Lévy's construction: the path is a straight line, plus a tent of random height over each span.
std::vector<WeightedDraw> BrownianPath::change(float from, float to) const {
  const Span whole{onGrid(lowest_), onGrid(highest_)};
  const double first = std::clamp(onGrid(from), whole.start, whole.end);
  const double last = std::clamp(onGrid(to), whole.start, whole.end);
  std::vector<WeightedDraw> draws{{spawnedSeed(seed_, {})}};
  if (first == last) return draws;
  const double scale = 1 / std::sqrt(std::abs(static_cast<double>(to) - from));
  draws.front().weight =
      scale * std::sqrt(highest_ - lowest_) * (last - first) / (whole.end - whole.start);
  for (std::vector<Span> open{whole}; !open.empty();) {
    const Span span = open.back();
    open.pop_back();
    if (!span.holds(first) && !span.holds(last)) continue;
    const double middle = onGrid((span.start + span.end) / 2);
    if (!span.holds(middle)) continue;
    const double left = middle - span.start;
    const double right = span.end - middle;
    const auto tent = [&](double level) {
      return std::max(std::min((level - span.start) / left, (span.end - level) / right), 0.0);
    };
    draws.push_back(
        {spawnedSeed(seed_, {span.place, span.depth}),
         scale * std::sqrt(left * right / (left + right)) * (tent(last) - tent(first))});
    open.push_back({span.start, middle, 2 * span.place, span.depth + 1});
    open.push_back({middle, span.end, 2 * span.place + 1, span.depth + 1});
  }
  return draws;
}

}  // namespace gesso
