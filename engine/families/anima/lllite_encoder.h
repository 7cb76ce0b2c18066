#pragma once

#include "engine/models/layers/layers.h"

namespace gesso::anima {

// Makes an LLLite's picture into one vector for each of the denoiser's tokens.
class LlliteEncoder {
 public:
  // `dilations` are those of the pyramid's branches, if the file has one.
  LlliteEncoder(const WeightSource& source, const std::vector<std::int64_t>& dilations);

  std::int64_t inputs() const { return inputs_; }
  std::int64_t outputs() const { return output_.outputs(); }
  // [1, height, width, inputs] to [1, height / 16 · width / 16, outputs].
  Tensor forward(const Lease& lease, Tensor x) const;

 private:
  // A convolution, a group norm and a SiLU.
  class Stage {
   public:
    // A kernel of 3 may be dilated. One of any other size strides by that size.
    Stage(const WeightSource& convolution, const WeightSource& norm, std::int64_t in,
          std::int64_t kernel, std::int64_t dilation = 1);

    std::int64_t outputs() const { return outputs_; }
    Tensor forward(const Lease& lease, const Tensor& x) const;

   private:
    std::int64_t outputs_;
    std::int64_t kernel_;
    std::int64_t dilation_;
    std::optional<Convolution> overlapping_;
    std::optional<Linear> strided_;
    GroupNorm norm_;
  };

  struct Residual {
    GroupNorm firstNorm;
    Convolution first;
    GroupNorm secondNorm;
    Convolution second;
  };

  // Atrous spatial pyramid pooling (Chen et al., 2017).
  struct Pyramid {
    std::vector<Stage> branches;
    Stage whole;  // Of the mean over the picture.
    Stage join;
  };

  static std::vector<Stage> stemIn(const WeightSource& source, std::int64_t inputs);
  Tensor throughPyramid(const Lease& lease, const Tensor& x) const;

  std::int64_t inputs_;
  std::vector<Stage> stem_;
  std::vector<Residual> residuals_;
  std::optional<Pyramid> pyramid_;
  Linear output_;
  LayerNorm norm_;
};

}  // namespace gesso::anima
