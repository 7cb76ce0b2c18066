#include "engine/models/vae/vae.h"

#include "engine/models/taesd/tiny_coder.h"
#include "engine/ops/arithmetic.h"

namespace gesso {

struct Vae::Tiny {
  TinyCoder decoder;
  TinyCoder encoder;
  double latentScale;
  double latentShift;
};

Vae::Vae(const WeightSource& source, std::int64_t groups)
    : decoder_(std::in_place, source / "decoder", VaeCoder::Direction::Decode, groups) {
  if (decoder_->outChannels() != 3) throw source.error("the decoder does not give RGB");
  const std::int64_t channels = latentChannels();
  if (source.has("post_quant_conv"))
    beforeDecoder_.emplace(source / "post_quant_conv", channels, channels);
  if (source.has("encoder"))
    encoder_.emplace(source / "encoder", VaeCoder::Direction::Encode, groups);
  if (source.has("quant_conv"))
    afterEncoder_.emplace(source / "quant_conv", 2 * channels, 2 * channels);
  weights_ = source.group();
}

Vae::Vae(TinyCoder decoder, TinyCoder encoder, double latentScale, double latentShift)
    : tiny_(std::make_shared<const Tiny>(
          Tiny{std::move(decoder), std::move(encoder), latentScale, latentShift})) {
  if (tiny_->encoder.latentChannels() != latentChannels())
    throw badInput("The encoder and the decoder are of different models. Download both again.");
}

std::int64_t Vae::latentChannels() const {
  return tiny_ ? tiny_->decoder.latentChannels() : decoder_->inChannels();
}

std::int64_t Vae::scale() const { return tiny_ ? TinyCoder::scale : decoder_->scale(); }

void Vae::requireEncoder() const {
  if (!encoder_ && !tiny_) throw badInput("This VAE has only a decoder. Use a complete one.");
}

Tensor Vae::decode(RunContext& run, const Tensor& latent) const {
  const Tensor x = ops::toChannelsLast(run.place(latent, precision));
  if (tiny_)
    return tiny_->decoder.forward(run, (x + -tiny_->latentShift) * tiny_->latentScale) * 2 + -1.0;
  return decoder_->forward(run, beforeDecoder_ ? beforeDecoder_->forward(run, x) : x);
}

Tensor Vae::encode(RunContext& run, const Tensor& pixels) const {
  requireEncoder();
  if (tiny_) {
    const Tensor x = run.place(pixels * 0.5 + 0.5, precision);
    return ops::toChannelsFirst(tiny_->encoder.forward(run, x) / tiny_->latentScale +
                                tiny_->latentShift);
  }
  Tensor moments = encoder_->forward(run, run.place(pixels, precision));
  if (afterEncoder_) moments = afterEncoder_->forward(run, moments);
  return ops::toChannelsFirst(ops::slice(moments, 3, 0, latentChannels()));
}

}  // namespace gesso
