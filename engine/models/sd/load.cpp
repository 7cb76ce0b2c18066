#include <algorithm>
#include <iterator>

#include "engine/models/model.h"
#include "engine/models/sd/layout.h"
#include "engine/models/sd/sd_denoiser.h"
#include "engine/models/sd/sd_text_encoder.h"
#include "engine/models/sd/settings.h"
#include "engine/models/vae/vae.h"

namespace gesso::sd {
namespace {

struct Sources {
  WeightSource unet;
  std::optional<WeightSource> text;
  std::optional<WeightSource> vae;
  std::optional<WeightSource> preview;
};

Sources checkpointSources(const HeaderPtr& header) {
  const auto file = std::make_shared<const WeightFile>(header);
  Sources sources{.unet = {file, unetPrefix(*header), UNet::precision}};
  if (const auto prefix = textEncoderPrefix(*header))
    sources.text.emplace(file, *prefix, ClipTextModel::precision);
  if (hasVae(*header)) sources.vae.emplace(file, vaePrefix, Vae::precision);
  if (header->hasPrefix("gesso.preview."))
    sources.preview.emplace(file, "gesso.preview.", Precision::Full);
  return sources;
}

Sources folderSources(const ModelFiles& files) {
  const auto source = [&](const char* component,
                          Precision precision) -> std::optional<WeightSource> {
    if (!files.components.contains(component)) return std::nullopt;
    const HeaderPtr& header = files.components.at(component);
    // Only a text encoder has this prefix, and only before transformers 5.
    return WeightSource(std::make_shared<const WeightFile>(header),
                        header->hasPrefix("text_model.") ? "text_model." : "", precision);
  };
  return {source("unet", UNet::precision).value(), source("text_encoder", ClipTextModel::precision),
          source("vae", Vae::precision)};
}

Tensor stored(const WeightSource& source, std::string_view name, const Shape& shape) {
  return source.file().view(source.require(name, shape)->parts.front());
}

// SD 2 files have no marker. ComfyUI tells the two kinds apart by the spread of one bias.
Prediction predictionFromWeights(const WeightFile& file) {
  const std::string bias =
      unetPrefix(file.header()) + "output_blocks.11.1.transformer_blocks.0.norm1.bias";
  const bool velocity =
      file.header().find(bias) != nullptr && ops::standardDeviation(file.view(bias)) > 0.09;
  return velocity ? Prediction::Velocity : Prediction::Noise;
}

// A model with a VAE of its own can say how to preview its latents.
LatentFormat latentFormat(double scale, const std::optional<WeightSource>& preview) {
  if (preview) {
    return {.scale = scale,
            .previewKernel = ops::toFloats(stored(*preview, "weight", {3, 4, 3, 3})),
            .previewSide = 3,
            .previewOffset = ops::toFloats(stored(*preview, "bias", {3}))};
  }
  return {.scale = scale,
          .previewKernel = {0.3512F, 0.3250F, -0.2829F, -0.2120F,  // Red
                            0.2297F, 0.4974F, 0.1762F, -0.2616F,   // Green
                            0.3227F, 0.2350F, 0.2721F, -0.7177F},
          .previewDecoder = "taesd"};
}

}  // namespace

// Declared through families.h.
Model load(const ModelFiles& files) {
  const Settings settings = readSettings(files);
  const Sources sources =
      files.checkpoint ? checkpointSources(files.checkpoint) : folderSources(files);
  Model model;
  const auto denoiser = std::make_shared<const SdDenoiser>(sources.unet, settings.unet);
  LatentFormat format = latentFormat(settings.latentScale, sources.preview);
  format.channels = denoiser->unet().latentChannels();
  format.previewKernel.resize(3 * format.channels * format.previewSide * format.previewSide);
  model.diffusion = std::make_shared<const DiffusionModel>(DiffusionModel{
      denoiser, NoiseSchedule(settings.betas),
      settings.prediction ? *settings.prediction : predictionFromWeights(sources.unet.file()),
      std::move(format)});
  if (sources.text) {
    model.text = std::make_shared<const TextModel>(
        TextModel{std::make_shared<const SdTextEncoder>(*sources.text, settings.clip)});
  }
  if (sources.vae) model.vae = std::make_shared<Vae>(*sources.vae, settings.vaeGroups);
  for (const auto& source : {std::optional(sources.unet), sources.text, sources.vae}) {
    if (source) std::ranges::copy(source->group(), std::back_inserter(model.weights));
  }
  return model;
}

}  // namespace gesso::sd
