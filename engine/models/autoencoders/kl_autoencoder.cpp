#include "engine/models/autoencoders/kl_autoencoder.h"

#include <utility>

#include "engine/ops/arithmetic.h"
#include "engine/ops/convolutional.h"

namespace gesso {

KlAutoencoder::KlAutoencoder(const WeightSource& source, std::int64_t groups)
    : decoder_(source / "decoder", VaeCoder::Direction::Decode, groups) {
  if (decoder_.outChannels() != 3) throw source.error("the decoder does not give RGB");
  const std::int64_t channels = decoder_.inChannels();
  // Some files have these two layers inside the halves that they belong to.
  for (const char* name : {"post_quant_conv", "decoder.post_quant_conv"}) {
    if (source.has(name)) beforeDecoder_.emplace(source / name, channels, channels);
  }
  if (source.has("encoder"))
    encoder_.emplace(source / "encoder", VaeCoder::Direction::Encode, groups);
  for (const char* name : {"quant_conv", "encoder.quant_conv"}) {
    if (source.has(name)) afterEncoder_.emplace(source / name, 2 * channels, 2 * channels);
  }
  if (source.has("bn")) {
    statistics_ = {source.require("bn.running_mean", {4 * channels}),
                   source.require("bn.running_var", {4 * channels})};
  }
  weights_ = source.group();
}

std::pair<Tensor, Tensor> KlAutoencoder::statistics(RunContext& run) const {
  constexpr double epsilon = 1e-4;
  const Lease lease = run.lease(statistics_);
  return {ops::copy(ops::toHost(lease[statistics_[0]])),
          ops::power(ops::toHost(lease[statistics_[1]]) + epsilon, 0.5)};
}

Tensor KlAutoencoder::decode(RunContext& run, const Tensor& latent) const {
  Tensor cells = ops::toChannelsLast(latent);
  if (packing() > 1) {
    const auto [means, deviations] = statistics(run);
    cells = ops::channelsToPixels(ops::addProduct(means, cells, deviations), packing());
  }
  const std::int64_t rows = cells.size(1) * decoder_.scale();
  FeatureMap x = FeatureMap::input(run, std::exchange(cells, {}), precision, rows);
  if (beforeDecoder_) x = beforeDecoder_->forward(run, x);
  return decoder_.forward(run, x).toHost();
}

Tensor KlAutoencoder::encode(RunContext& run, const Tensor& pixels) const {
  requireEncoder();
  FeatureMap x = FeatureMap::input(run, pixels, precision, pixels.size(1));
  x = encoder_->forward(run, x);
  if (afterEncoder_) x = afterEncoder_->forward(run, x);
  Tensor cells = ops::slice(x.toHost(), 3, 0, decoder_.inChannels());
  if (packing() > 1) {
    const auto [means, deviations] = statistics(run);
    cells = (ops::pixelsToChannels(cells, packing()) - means) / deviations;
  }
  return ops::toChannelsFirst(cells);
}

}  // namespace gesso
