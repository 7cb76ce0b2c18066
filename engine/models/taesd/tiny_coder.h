#pragma once

#include <vector>

#include "engine/memory/run_context.h"
#include "engine/weights/weight_source.h"

namespace gesso {

// Half of TAESD, Ollin Boer Bohan's tiny autoencoder. Each half has a file of its own.
class TinyCoder {
 public:
  enum class Direction : std::uint8_t { Encode, Decode };
  static constexpr Precision precision = Precision::HalfWithFullRange;
  static constexpr std::int64_t scale = 8;

  TinyCoder(const Path& path, Direction direction);

  std::int64_t latentChannels() const;

  // Between pixels from 0 to 1 and a latent at the model's scale, which is not a VAE's. Both are
  // [batch, height, width, channels] on the compute device.
  Tensor forward(RunContext& run, const Tensor& x) const;

 private:
  struct Layer {
    Layer(const WeightSource& source, std::int64_t in, std::int64_t out, bool hasBias);
    Tensor forward(RunContext& run, const Tensor& x, std::int64_t stride = 1,
                   const Tensor& residual = {}) const;

    Weight weight;
    Weight bias;
    WeightGroup weights;
  };

  // A layer that starts the level or changes the size, then residual blocks of three layers.
  struct Level {
    Layer entry;
    std::vector<Layer> layers;
  };

  bool decodes_;
  std::vector<Level> levels_;  // The last is only the output layer.
};

}  // namespace gesso
