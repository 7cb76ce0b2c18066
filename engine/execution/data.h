#pragma once

#include <cstdint>
#include <memory>

#include "engine/ops/tensor.h"
#include "engine/sampling/denoiser.h"

// What travels along links. Tensors there are fp32 on the host, so a result never holds device
// memory.
namespace gesso {

class TextEncoder;
class Vae;

struct Latent {
  Tensor samples;  // [batch, channels, height, width], at the VAE's scale.
};

struct Image {
  // [height, width, 3]
  Tensor picture(std::int64_t index) const {
    return ops::reshape(ops::slice(pixels, 0, index, 1), {pixels.size(1), pixels.size(2), 3});
  }

  Tensor pixels;  // [batch, height, width, 3], from 0 to 1.
};

struct ImageMask {
  Tensor values;  // [batch, height, width], from 0 to 1, where 1 means repaint.
};

// The socket type that carries a T, in ComfyUI's words.
template <typename T>
inline constexpr const char* socketType = nullptr;
template <>
inline constexpr const char* socketType<Denoiser> = "MODEL";
template <>
inline constexpr const char* socketType<TextEncoder> = "CLIP";
template <>
inline constexpr const char* socketType<Vae> = "VAE";
template <>
inline constexpr const char* socketType<Conditioning> = "CONDITIONING";
template <>
inline constexpr const char* socketType<Latent> = "LATENT";
template <>
inline constexpr const char* socketType<Image> = "IMAGE";
template <>
inline constexpr const char* socketType<ImageMask> = "MASK";

inline const Tensor& tensorOf(const Conditioning& conditioning) { return conditioning.hidden; }
inline const Tensor& tensorOf(const Latent& latent) { return latent.samples; }
inline const Tensor& tensorOf(const Image& image) { return image.pixels; }
inline const Tensor& tensorOf(const ImageMask& mask) { return mask.values; }

// One output of a node. Validation has already matched its type to every input that reads it.
struct Datum {
  std::shared_ptr<const void> value;
  std::uint64_t bytes = 0;  // Of its tensors. A model is only handles, and has none.
};

}  // namespace gesso
