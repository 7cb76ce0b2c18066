#include "engine/models/autoencoders/causal_autoencoder.h"

#include "engine/formats/tensors/quantisation.h"

namespace gesso {
namespace {

// From [out, in, frames, height, width] to [out, in, height, width], where it lies in the file.
void keepLastPlane(TensorEntry& kernel) {
  constexpr int timeAxis = 2;
  const std::int64_t planes = kernel.shape[timeAxis];
  if (planes > 1 && kernel.strides.empty()) {
    std::int64_t stride = static_cast<std::int64_t>(kernel.bytes) / kernel.elements();
    kernel.strides.resize(kernel.shape.size());
    for (std::size_t i = kernel.shape.size(); i-- > 0; stride *= kernel.shape[i])
      kernel.strides[i] = stride;
  }
  kernel.shape.erase(kernel.shape.begin() + timeAxis);
  if (kernel.strides.empty()) return;
  kernel.offset += (planes - 1) * kernel.strides[timeAxis];
  kernel.bytes /= planes;
  kernel.strides.erase(kernel.strides.begin() + timeAxis);
}

// The file as a 2-D network's: with flat gains, and each kernel's last plane.
std::shared_ptr<const WeightFile> asSeenByFirstFrame(const TensorFileHeader& file,
                                                     const std::string& prefix) {
  auto header = std::make_shared<TensorFileHeader>(file);
  for (auto& [name, entry] : header->tensors) {
    if (!name.starts_with(prefix) || entry.bytes == 0) continue;
    if (name.ends_with(".gamma") && !entry.shape.empty() &&
        entry.shape.front() == entry.elements()) {
      entry.shape.resize(1);
      if (!entry.strides.empty()) entry.strides.resize(1);
    }
    if (entry.shape.size() != 5) continue;
    if (findQuantisation(entry.dtype) != nullptr) {
      throw badInput("Cannot load {}: `{}` is stored as {}. Use the VAE's fp32, fp16 or bf16 file.",
                     file.path.string(), name, entry.dtype);
    }
    keepLastPlane(entry);
  }
  return std::make_shared<const WeightFile>(std::move(header));
}

bool reachesBackInTime(const TensorFileHeader& file, const std::string& prefix) {
  const TensorEntry* kernel = file.find(prefix + "decoder.conv1.weight");
  if (kernel == nullptr) kernel = file.find(prefix + "decoder.conv_in.weight");
  return kernel != nullptr && kernel->shape.size() == 5 && kernel->shape[2] > 1;
}

}  // namespace

CausalAutoencoder::CausalAutoencoder(const TensorFileHeader& file, const std::string& prefix)
    : CausalAutoencoder(WeightSource(asSeenByFirstFrame(file, prefix), prefix, precision),
                        reachesBackInTime(file, prefix)) {}

CausalAutoencoder::CausalAutoencoder(const WeightSource& source, bool hasTimeAxis)
    : hasTimeAxis_(hasTimeAxis),
      decoder_(source / "decoder", CausalCoder::Direction::Decode),
      beforeDecoder_(source / (source.has("conv2") ? "conv2" : "post_quant_conv"),
                     decoder_.inChannels(), decoder_.inChannels()) {
  if (decoder_.outChannels() != 3 && decoder_.outChannels() != 4)
    throw source.error("the decoder gives neither RGB nor RGBA");
  if (source.has("encoder")) {
    encoder_.emplace(source / "encoder", CausalCoder::Direction::Encode);
    const std::int64_t moments = 2 * decoder_.inChannels();
    if (encoder_->inChannels() != decoder_.outChannels() || encoder_->outChannels() != moments ||
        encoder_->pixelsPerCell() != decoder_.pixelsPerCell())
      throw source.error("the encoder does not mirror the decoder");
    afterEncoder_.emplace(source / (source.has("conv1") ? "conv1" : "quant_conv"), moments,
                          moments);
  }
  weights_ = source.group();
}

Tensor CausalAutoencoder::decode(RunContext& run, const Tensor& latent) const {
  FeatureMap x = FeatureMap::input(run, ops::toChannelsLast(latent), precision,
                                   latent.size(2) * decoder_.pixelsPerCell());
  x = beforeDecoder_.forward(run, x);
  return decoder_.forward(run, x).toHost();
}

Tensor CausalAutoencoder::encode(RunContext& run, const Tensor& pixels) const {
  requireEncoder();
  FeatureMap x = FeatureMap::input(run, pixels, precision, pixels.size(1));
  x = encoder_->forward(run, x);
  x = afterEncoder_->forward(run, x);
  return ops::toChannelsFirst(ops::slice(x.toHost(), 3, 0, latentChannels()));
}

}  // namespace gesso
