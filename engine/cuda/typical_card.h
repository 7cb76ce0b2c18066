#pragma once

#include "engine/memory/backend.h"

// What is assumed of a GPU where it cannot be measured, or is not there at all.
namespace gesso::cuda {

inline constexpr std::uint64_t desktopReserveBytes = 400 << 20;

// The driver sets stack space aside for every thread that the card can run. This line passes above
// the 690 MiB measured with an H200's 132 multiprocessors.
constexpr std::uint64_t estimatedContextBytes(std::uint64_t multiprocessors) {
  return (240 << 20) + multiprocessors * (7 << 19);
}

// Beside the context: the libraries' small workspaces, and pages that the allocator has mapped but
// not filled.
constexpr Overhead overheadWith(std::uint64_t contextBytes) {
  return {contextBytes + (160 << 20), 0.15};
}

// A guess at a mid-range card of the Ampere generation.
inline constexpr Compute typicalCompute{{Device::Kind::Cuda}, DType::Float16, DType::BFloat16};
inline constexpr Overhead typicalOverhead = overheadWith(estimatedContextBytes(28));
inline constexpr Rates typicalRates{.matrixFlops = 2e13,
                                    .convolutionFlops = 2e13,
                                    .attentionFlops = 1.5e13,
                                    .bytes = 2.5e11,
                                    .operations = 7e4,
                                    .diskBytes = 4e9,
                                    .busBytes = 1.1e10,
                                    .overlaps = true};

}  // namespace gesso::cuda
