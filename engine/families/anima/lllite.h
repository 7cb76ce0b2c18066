#pragma once

#include <map>

#include "engine/families/anima/lllite_encoder.h"
#include "engine/models/loading/model_patch.h"
#include "engine/sampling/site_hooks.h"

namespace gesso::anima {

// ControlNet-LLLite (kohya-ss, 2023): small layers that mix a picture's features into what some of
// the denoiser's linear layers read.
class Lllite final : public ModelPatch {
 public:
  explicit Lllite(const WeightSource& source);

  const WeightGroup& weights() const override { return weights_; }
  std::string fileName() const;
  // Of the denoiser that it was made for.
  std::int64_t width() const { return width_; }
  std::size_t leastBlocks() const { return modules_.rbegin()->first.first + 1; }
  std::int64_t features() const { return encoder_.layer().outputs(); }
  bool readsMask() const { return encoder_.layer().inputs() == 4; }

  // [1, tokens, features] on the device. `picture` is [1, 3, height, width] on the host, from 0 to
  // 1. `mask` is one such plane if it readsMask(), with 1 where the picture is repainted.
  Tensor encode(RunContext& run, const Tensor& picture, const Tensor& mask) const;

  bool changes(const LayerInput& layer) const {
    return modules_.contains({layer.site.index, layer.layer});
  }
  // What it adds to the tokens of a layer that it changes(). `features` has a vector for each.
  Tensor changeOf(const Lease& block, const LayerInput& layer, const Tensor& features) const;

 private:
  struct Module {
    Module(const WeightSource& source, std::int64_t width, std::int64_t features);

    Linear down;
    Linear middle;
    Linear film;
    Linear up;
    Weight depth;  // Tells the features which layer they are at.
    WeightGroup weights;
  };

  bool blanksMasked_;
  Standalone<LlliteEncoder> encoder_;
  std::int64_t width_ = 0;
  std::map<std::pair<std::size_t, LayerInput::Layer>, Module> modules_;  // By block and layer.
  WeightGroup weights_;
};

}  // namespace gesso::anima
