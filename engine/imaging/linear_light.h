#pragma once

#include <cmath>

// Wires hold sRGB values, and EXR files linear light.
namespace gesso {

inline float linearFromSrgb(float value) {
  return value <= 0.04045F ? value / 12.92F : std::pow((value + 0.055F) / 1.055F, 2.4F);
}

inline float srgbFromLinear(float value) {
  return value <= 0.0031308F ? value * 12.92F : 1.055F * std::pow(value, 1 / 2.4F) - 0.055F;
}

// BT.2100's inverse OETF, which gives scene light from 0 to 1.
inline float linearFromHlg(float value) {
  return value <= 0.5F ? value * value / 3
                       : (std::exp((value - 0.55991073F) / 0.17883277F) + 0.28466892F) / 12;
}

// NaN becomes 0.
inline float withinUnit(float value) { return value > 0 ? std::fmin(value, 1.0F) : 0; }

}  // namespace gesso
