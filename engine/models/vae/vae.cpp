#include "engine/models/vae/vae.h"

namespace gesso {

Vae::Vae(const WeightSource& source, std::int64_t groups)
    : decoder_(source / "decoder", VaeCoder::Direction::Decode, groups) {
  if (decoder_.outChannels() != 3) throw source.error("the decoder does not give RGB");
  const std::int64_t channels = latentChannels();
  if (source.has("post_quant_conv"))
    beforeDecoder_.emplace(source / "post_quant_conv", channels, channels);
  if (source.has("encoder"))
    encoder_.emplace(source / "encoder", VaeCoder::Direction::Encode, groups);
  if (source.has("quant_conv"))
    afterEncoder_.emplace(source / "quant_conv", 2 * channels, 2 * channels);
}

void Vae::requireEncoder() const {
  if (!encoder_) throw badInput("This VAE has only a decoder. Use a complete one.");
}

Tensor Vae::decode(RunContext& run, const Tensor& latent) const {
  const Tensor x = ops::toChannelsLast(run.place(latent, precision));
  return decoder_.forward(run, beforeDecoder_ ? beforeDecoder_->forward(run, x) : x);
}

Tensor Vae::encode(RunContext& run, const Tensor& pixels) const {
  requireEncoder();
  Tensor moments = encoder_->forward(run, run.place(pixels, precision));
  if (afterEncoder_) moments = afterEncoder_->forward(run, moments);
  return ops::toChannelsFirst(ops::slice(moments, 3, 0, latentChannels()));
}

}  // namespace gesso
