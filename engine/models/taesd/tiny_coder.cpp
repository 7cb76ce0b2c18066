#include "engine/models/taesd/tiny_coder.h"

#include "engine/ops/convolutional.h"
#include "engine/ops/resample.h"

namespace gesso {

TinyCoder::Layer::Layer(const WeightSource& source, std::int64_t in, std::int64_t out, bool hasBias)
    : weight(source.require("weight", {out, in, 3, 3}, WeightForm::Convolution)),
      bias(hasBias ? source.require("bias", {out}) : nullptr),
      weights(source.group()) {}

Tensor TinyCoder::Layer::forward(RunContext& run, const Tensor& x, std::int64_t stride,
                                 const Tensor& residual) const {
  const Lease lease = run.lease(weights);
  const ops::ConvolutionGeometry geometry{.stride = stride};
  return ops::convolution(x, lease.packedFor(weight, x, geometry), lease[bias], geometry, residual);
}

// Tensors are named by their place in one sequence, in which steps with no weights count too.
TinyCoder::TinyCoder(const Path& path, Direction direction)
    : decodes_(direction == Direction::Decode) {
  const auto header = std::make_shared<const SafetensorsHeader>(readSafetensorsHeader(path));
  const WeightSource source(std::make_shared<const WeightFile>(header), "", precision);
  std::int64_t place = decodes_ ? 1 : 0;
  const std::int64_t width = (source / place).size("weight", 0);
  const std::int64_t in = decodes_ ? (source / place).size("weight", 1) : 3;
  for (int level = 0; level < 4; ++level) {
    if (decodes_ && level > 0) ++place;
    levels_.push_back({Layer(source / place++, level == 0 ? in : width, width, level == 0)});
    if (decodes_ && level == 0) ++place;
    const bool isAtFullSize = level == (decodes_ ? 3 : 0);
    for (int block = 0; block < (isAtFullSize ? 1 : 3); ++block, ++place) {
      for (const char* name : {"conv.0", "conv.2", "conv.4"})
        levels_.back().layers.emplace_back(source / place / name, width, width, true);
    }
  }
  const WeightSource last = source / place;
  levels_.push_back({Layer(last, width, decodes_ ? 3 : last.size("weight", 0), true)});
}

std::int64_t TinyCoder::latentChannels() const {
  return decodes_ ? levels_.front().entry.weight->shape[1] : levels_.back().entry.weight->shape[0];
}

Tensor TinyCoder::forward(RunContext& run, const Tensor& x) const {
  Tensor h = decodes_ ? ops::softClamp(x, 3) : x;
  for (const Level& level : levels_) {
    const bool isFirst = &level == &levels_.front();
    const bool resizes = !isFirst && &level != &levels_.back();
    if (resizes && decodes_) h = ops::resizeNearest(h, 2 * h.size(1), 2 * h.size(2));
    h = level.entry.forward(run, h, resizes && !decodes_ ? 2 : 1);
    if (isFirst && decodes_) h = ops::rectify(h);
    for (std::size_t first = 0; first < level.layers.size(); first += 3) {
      Tensor change = h;
      for (std::size_t i = 0; i < 3; ++i) {
        change = level.layers[first + i].forward(run, change, 1, i == 2 ? h : Tensor());
        change = ops::rectify(change);
      }
      h = std::move(change);
    }
  }
  return h;
}

}  // namespace gesso
