#pragma once

#include <array>
#include <vector>

#include "engine/ops/tensor.h"

namespace gesso {

// How Qwen's vision towers cut up a picture (Wang et al., 2024). It keeps about its own size, in
// square patches, and each square of four patches is a cell that becomes one token.
class PatchGrid {
 public:
  static constexpr std::int64_t patchesAcrossCell = 2;
  static constexpr std::int64_t patchesInCell = patchesAcrossCell * patchesAcrossCell;

  // Windows that hold equally many patches, and so can be attended to as one batch.
  struct WindowRun {
    std::int64_t windows = 0;
    std::int64_t patchesEach = 0;
  };
  struct Place {
    std::int64_t row = 0;
    std::int64_t column = 0;
  };
  // What is taken from each channel, and what it is then divided by.
  struct Normalisation {
    std::array<float, 3> means;
    std::array<float, 3> deviations;
  };

  // For a picture of this size in pixels. With `cellsAcrossWindow` 0, it is all one window.
  PatchGrid(std::int64_t height, std::int64_t width, std::int64_t patchSide,
            std::int64_t cellsAcrossWindow);

  // In cells.
  std::int64_t rows() const { return rows_; }
  std::int64_t columns() const { return columns_; }

  // Patches are counted window by window, and within a window cell by cell.
  std::int64_t patches() const { return rows_ * columns_ * patchesInCell; }
  Place placeOf(std::int64_t patch) const;
  const std::vector<WindowRun>& windowRuns() const { return windowRuns_; }
  // For each cell, row by row, where it comes in that order.
  std::vector<std::int64_t> placesInOrder() const;

  // [1, patches, 3 · frames · side²] from a host [1, height, width, channels]. A still picture is
  // read as a video of that many equal frames.
  Tensor cut(const Tensor& picture, const Normalisation& normalisation, std::int64_t frames) const;

 private:
  void addWindows(Place first, Place end, Place size);

  std::int64_t patchSide_;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  std::vector<Place> cells_;
  std::vector<WindowRun> windowRuns_;
};

}  // namespace gesso
