#include "engine/families/qwen_image_21/ends.h"

#include "engine/ops/arithmetic.h"

namespace gesso::qwen_image_21 {
namespace {

// It scales its norms, and never shifts them.
mmdit::Modulation scaling(const Tensor& scale, const Tensor& gate = {}) {
  return {.shift = ops::zeros(scale.shape(), scale.dtype(), scale.device()),
          .scale = scale,
          .gate = gate};
}

}  // namespace

TextEmbedder::TextEmbedder(const WeightSource& source, std::int64_t width)
    : norm_(source.require("text_norm.weight", {source.size("text_norm.weight", 0)})),
      first_(source / "in_layer", inputs(), width, Bias::Absent),
      second_(source / "out_layer", width, width, Bias::Absent) {}

// The norm's weights are stored less 1.
Tensor TextEmbedder::forward(const Lease& lease, const Tensor& states) const {
  Tensor h = ops::rmsNorm(states, ops::convert(lease[norm_], DType::Float32) + 1.0, 1e-6);
  h = first_.forward(lease, lease.run().place(h, norm_->precision));
  return second_.forward(lease, ops::activate(h, Activation::TanhGelu));
}

TimeEmbedder::TimeEmbedder(const WeightSource& source, std::int64_t width)
    : first_(source / "time_text_embed.timestep_embedder.linear_1", 256, width, Bias::Absent),
      second_(source / "time_text_embed.timestep_embedder.linear_2", width, width, Bias::Absent),
      modulator_(source / "modulation.1", width, 4 * width, Bias::Absent) {}

TimeEmbedder::Result TimeEmbedder::forward(const Lease& lease, const Tensor& waves) const {
  Tensor condition = ops::reshape(waves, {1, 1, -1});
  for (const Linear* layer : {&first_, &second_})
    condition = ops::activate(layer->forward(lease, condition), Activation::Silu);
  const Tensor all = modulator_.forward(lease, condition);
  const std::int64_t width = condition.size(2);
  const auto startingAt = [&](std::int64_t start) {
    return scaling(ops::slice(all, 2, start, width),
                   ops::activate(ops::slice(all, 2, start + width, width), Activation::Tanh));
  };
  return {condition, {startingAt(0), startingAt(2 * width)}};
}

FinalLayer::FinalLayer(const WeightSource& source, std::int64_t width, std::int64_t channels)
    : modulator_(source / "norm_out.linear", width, width, Bias::Absent),
      output_(source / "proj_out", width, channels, Bias::Absent) {}

Tensor FinalLayer::forward(const Lease& lease, const Tensor& x, const Tensor& condition) const {
  return output_.forward(lease, scaling(modulator_.forward(lease, condition)).before(x));
}

}  // namespace gesso::qwen_image_21
