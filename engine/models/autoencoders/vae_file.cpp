#include "engine/models/autoencoders/vae_file.h"

#include "engine/core/text.h"
#include "engine/library/tiny_autoencoders.h"
#include "engine/models/autoencoders/causal_autoencoder.h"
#include "engine/models/autoencoders/kl_autoencoder.h"
#include "engine/models/autoencoders/taesd_autoencoder.h"
#include "engine/recognition/model_config.h"
#include "engine/recognition/naming/causal_vae_names.h"

namespace gesso {
namespace {

constexpr std::int64_t normGroups = 32;

std::shared_ptr<const Autoencoder> loadTiny(const Path& decoder, const TinyAutoencoder& kind,
                                            const ModelFolders& folders) {
  const auto encoder = findTinyCoder(folders, kind.name, "encoder");
  if (!encoder) {
    throw badInput("{} is half of a VAE. Put it and {}_encoder in vae_approx, and choose {}.",
                   decoder.string(), kind.name, kind.name);
  }
  return std::make_shared<const TaesdAutoencoder>(TinyCoder(decoder, TinyCoder::Direction::Decode),
                                                  TinyCoder(*encoder, TinyCoder::Direction::Encode),
                                                  kind.latentScale, kind.latentShift);
}

}  // namespace

std::shared_ptr<const Autoencoder> findAndLoadVae(const HeaderPtr& header) {
  const std::optional<std::string> prefix = header ? vaePrefix(*header) : std::nullopt;
  if (!prefix) return nullptr;
  if (holdsCausalVae(*header, *prefix))
    return std::make_shared<const CausalAutoencoder>(*header, *prefix);
  return std::make_shared<const KlAutoencoder>(
      WeightSource(std::make_shared<const WeightFile>(header), *prefix, Autoencoder::precision),
      ModelConfig::ofNetwork(*header).count("norm_num_groups", normGroups));
}

std::shared_ptr<const Autoencoder> loadVae(const Path& path, const ModelFolders& folders) {
  for (const TinyAutoencoder& kind : tinyAutoencoders()) {
    if (lowerAscii(path.filename().string()).starts_with(formatted("{}_decoder", kind.name)))
      return loadTiny(path, kind, folders);
  }
  const auto header = std::make_shared<const TensorFileHeader>(readTensorFileHeader(path));
  if (std::shared_ptr<const Autoencoder> vae = findAndLoadVae(header)) return vae;
  throw badInput(
      "{} holds no VAE that Gesso runs. Choose the one that was published with your model.",
      path.string());
}

}  // namespace gesso
