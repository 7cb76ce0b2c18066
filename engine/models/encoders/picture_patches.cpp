#include "engine/models/encoders/picture_patches.h"

#include <algorithm>
#include <cmath>

#include "engine/ops/host_loops.h"
#include "engine/ops/interpolation.h"

namespace gesso {
namespace {

// The nearest whole cells, within the numbers of pixels that ComfyUI allows.
PatchGrid::Place cellsFor(std::int64_t height, std::int64_t width, std::int64_t cellSide) {
  constexpr double fewestPixels = 56 * 56;
  constexpr double mostPixels = 3584 * 3584;
  const auto side = static_cast<double>(cellSide);
  const auto each = [&](const auto& cellsAlong) {
    return PatchGrid::Place{static_cast<std::int64_t>(cellsAlong(static_cast<double>(height))),
                            static_cast<std::int64_t>(cellsAlong(static_cast<double>(width)))};
  };
  const PatchGrid::Place nearest = each([&](double pixels) { return std::rint(pixels / side); });
  const double rounded = static_cast<double>(nearest.row * nearest.column) * side * side;
  const auto area = static_cast<double>(height * width);
  if (rounded > mostPixels) {
    const double shrink = std::sqrt(area / mostPixels);
    return each([&](double pixels) { return std::max(std::floor(pixels / shrink / side), 1.0); });
  }
  if (rounded >= fewestPixels) return nearest;
  const double growth = std::sqrt(fewestPixels / area);
  return each([&](double pixels) { return std::ceil(pixels * growth / side); });
}

}  // namespace

PatchGrid::PatchGrid(std::int64_t height, std::int64_t width, std::int64_t patchSide,
                     std::int64_t cellsAcrossWindow)
    : patchSide_(patchSide) {
  const Place end = cellsFor(height, width, patchSide * patchesAcrossCell);
  rows_ = end.row;
  columns_ = end.column;
  cells_.reserve(rows_ * columns_);
  const std::int64_t side = cellsAcrossWindow;
  if (side == 0) {
    addWindows({0, 0}, end, end);
    return;
  }
  // The windows along the right and bottom edges are smaller.
  const Place rest{rows_ % side, columns_ % side};
  const Place edge{rows_ - rest.row, columns_ - rest.column};
  addWindows({0, 0}, edge, {side, side});
  addWindows({0, edge.column}, {edge.row, columns_}, {side, rest.column});
  addWindows({edge.row, 0}, {rows_, edge.column}, {rest.row, side});
  addWindows(edge, end, rest);
}

// Covers the cells from `first` up to `end` with windows of one size.
void PatchGrid::addWindows(Place first, Place end, Place size) {
  if (first.row == end.row || first.column == end.column) return;
  WindowRun run{.patchesEach = size.row * size.column * patchesInCell};
  for (std::int64_t top = first.row; top < end.row; top += size.row) {
    for (std::int64_t left = first.column; left < end.column; left += size.column) {
      ++run.windows;
      for (std::int64_t i = 0; i < size.row * size.column; ++i)
        cells_.push_back({top + i / size.column, left + i % size.column});
    }
  }
  windowRuns_.push_back(run);
}

PatchGrid::Place PatchGrid::placeOf(std::int64_t patch) const {
  const Place& cell = cells_[patch / patchesInCell];
  const std::int64_t within = patch % patchesInCell;
  return {cell.row * patchesAcrossCell + within / patchesAcrossCell,
          cell.column * patchesAcrossCell + within % patchesAcrossCell};
}

std::vector<std::int64_t> PatchGrid::placesInOrder() const {
  std::vector<std::int64_t> places(cells_.size());
  for (std::int64_t i = 0; i < std::ssize(cells_); ++i)
    places[cells_[i].row * columns_ + cells_[i].column] = i;
  return places;
}

Tensor PatchGrid::cut(const Tensor& picture, const Normalisation& normalisation,
                      std::int64_t frames) const {
  const std::int64_t side = patchSide_;
  const std::int64_t height = rows_ * patchesAcrossCell * side;
  const std::int64_t width = columns_ * patchesAcrossCell * side;
  const Tensor planes = ops::interpolate(ops::toChannelsFirst(ops::cycle(picture, 3, 3)), height,
                                         width, ops::Interpolation::Bilinear);
  const auto fill = [&](ops::Results out, const std::vector<ops::Values>& in) {
    float* next = out.data();
    for (std::int64_t patch = 0; patch < patches(); ++patch) {
      const Place place = placeOf(patch);
      for (std::int64_t line = 0; line < 3 * frames * side; ++line) {
        const std::int64_t channel = line / (frames * side);
        const std::int64_t y = place.row * side + line % side;
        const float mean = normalisation.means.at(channel);
        const float deviation = normalisation.deviations.at(channel);
        const ops::Values pixels =
            in[0].subspan((channel * height + y) * width + place.column * side, side);
        for (const float value : pixels) *next++ = (value - mean) / deviation;
      }
    }
  };
  return ops::computed({1, patches(), 3 * frames * side * side}, {planes}, fill);
}

}  // namespace gesso
