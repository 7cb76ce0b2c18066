#include "engine/models/model.h"
#include "engine/models/model_config.h"
#include "engine/models/sd/layout.h"
#include "engine/models/sd/sd_denoiser.h"
#include "engine/models/sd/sd_text_encoder.h"
#include "engine/models/vae/vae.h"

namespace gesso::sd {
namespace {

constexpr double firstBeta = 0.00085;
constexpr double lastBeta = 0.012;
constexpr int timesteps = 1000;
constexpr double latentScale = 0.18215;
constexpr std::int64_t normGroups = 32;
constexpr std::int64_t version1Heads = 8;

// Builds a part of the model, and notes the weights that it takes.
template <typename Build>
auto part(Model& model, const WeightSource& source, const Build& build) {
  auto built = build(source);
  for (const Weight& weight : source.group()) model.weights.push_back(weight);
  return built;
}

void addTextEncoder(Model& model, const WeightSource& source, const ClipConfig& config) {
  model.textEncoder = part(model, source, [&](const WeightSource& root) {
    return std::make_shared<SdTextEncoder>(root.has("text_model") ? root / "text_model" : root,
                                           config);
  });
}

void addVae(Model& model, const WeightSource& source, std::int64_t groups) {
  model.vae = part(model, source,
                   [&](const WeightSource& root) { return std::make_shared<Vae>(root, groups); });
}

UNet buildUNet(Model& model, const WeightSource& source, const UNetConfig& config) {
  return part(model, source, [&](const WeightSource& root) { return UNet(root, config); });
}

LatentFormat usualLatents(double scale) {
  return {.scale = scale,
          .previewKernel = {0.3512F, 0.3250F, -0.2829F, -0.2120F,  // Red
                            0.2297F, 0.4974F, 0.1762F, -0.2616F,   // Green
                            0.3227F, 0.2350F, 0.2721F, -0.7177F}};
}

// A model with a VAE of its own can say how to preview its latents.
LatentFormat checkpointLatents(const std::shared_ptr<const WeightFile>& file) {
  const WeightSource preview(file, "gesso.preview.", Precision::Full);
  if (!preview.has("weight")) return usualLatents(latentScale);
  const auto read = [&](const char* name, const Shape& shape) {
    return ops::toFloats(file->view(preview.require(name, shape)->parts.front()));
  };
  return {.scale = latentScale,
          .previewKernel = read("weight", {3, 4, 3, 3}),
          .previewSide = 3,
          .previewOffset = read("bias", {3})};
}

Prediction predictionOf(const WeightFile& file, const ModelConfig& metadata) {
  const SafetensorsHeader& header = file.header();
  if (header.find("ztsnr") != nullptr) {
    throw badInput(
        "{} needs a zero-terminal-SNR schedule, which Gesso lacks. Choose another model.",
        header.path.string());
  }
  if (header.find("v_pred") != nullptr) return Prediction::Velocity;
  if (metadata.has("modelspec.prediction_type")) {
    const std::string type =
        metadata.oneOf("modelspec.prediction_type", {"epsilon", "eps", "v", "v_prediction"});
    return type.starts_with('v') ? Prediction::Velocity : Prediction::Noise;
  }
  // SD 2 files have no marker. ComfyUI tells the two kinds apart by the spread of this bias.
  const std::string telltale =
      unetPrefix(header) + "output_blocks.11.1.transformer_blocks.0.norm1.bias";
  const bool velocity = isVersion2(header) && header.find(telltale) != nullptr &&
                        ops::standardDeviation(file.view(telltale)) > 0.09;
  return velocity ? Prediction::Velocity : Prediction::Noise;
}

ClipConfig checkpointClipConfig(const WeightSource& source, const ModelConfig& metadata) {
  ClipConfig config{.heads = metadata.count("gesso.clip_heads", 0)};
  if (!isVersion2(source.file().header())) return config;
  config.naming =
      source.has("transformer.resblocks") ? ClipNaming::OpenClip : ClipNaming::Transformers;
  config.activation = Activation::Gelu;
  config.padToken = 0;
  // SD 2 stops a layer short of CLIP-H's 24. Files converted from diffusers have already lost it.
  constexpr std::int64_t usedLayers = 23;
  const std::int64_t layers =
      source.count("transformer.resblocks") + source.count("text_model.encoder.layers");
  config.skippedLayers = layers == usedLayers ? 0 : 1;
  return config;
}

Model loadCheckpoint(const HeaderPtr& header) {
  const auto file = std::make_shared<const WeightFile>(header);
  const ModelConfig metadata = ModelConfig::fromMetadata(*header);
  UNetConfig config{.heads = metadata.counts("gesso.unet_heads")};
  if (config.heads.empty() && !isVersion2(*header)) config.heads = {version1Heads};

  Model model;
  model.denoiser = std::make_shared<SdDenoiser>(
      buildUNet(model, {file, unetPrefix(*header), UNet::precision}, config),
      predictionOf(*file, metadata), NoiseSchedule::scaledLinear(firstBeta, lastBeta, timesteps),
      checkpointLatents(file));
  if (const auto prefix = textEncoderPrefix(*header)) {
    const WeightSource source(file, *prefix, ClipTextModel::precision);
    addTextEncoder(model, source, checkpointClipConfig(source, metadata));
  }
  if (hasVae(*header)) addVae(model, {file, vaePrefix, Vae::precision}, normGroups);
  return model;
}

// Settings that change the arithmetic and no tensor's shape must have Stable Diffusion's values.
UNetConfig folderUNetConfig(const ModelConfig& config) {
  config.oneOf("act_fn", {"silu", "swish"});
  config.oneOf("down_block_types", {"CrossAttnDownBlock2D", "DownBlock2D"});
  config.oneOf("up_block_types", {"CrossAttnUpBlock2D", "UpBlock2D"});
  config.oneOf("mid_block_type", {"UNetMidBlock2DCrossAttn"});
  config.oneOf("time_embedding_type", {"positional"});
  config.oneOf("resnet_time_scale_shift", {"default"});
  config.oneOf("flip_sin_to_cos", {"true"});
  config.oneOf("freq_shift", {"0"});
  for (const char* key :
       {"downsample_padding", "mid_block_scale_factor", "resnet_out_scale_factor"})
    config.oneOf(key, {"1"});
  for (const char* key : {"center_input_sample", "only_cross_attention", "dual_cross_attention"})
    config.oneOf(key, {"false"});
  for (const char* key : {"time_embedding_act_fn", "timestep_post_act", "encoder_hid_dim"})
    config.oneOf(key, {"null"});
  // Despite its name, attention_head_dim is the number of heads.
  std::vector<std::int64_t> heads = config.counts("attention_head_dim");
  if (heads.empty()) heads = {version1Heads};
  return {heads, config.count("norm_num_groups", normGroups),
          config.positiveReal("norm_eps", 1e-5)};
}

NoiseSchedule folderSchedule(const ModelConfig& config) {
  config.oneOf("beta_schedule", {"scaled_linear"});
  config.oneOf("trained_betas", {"null"});
  config.oneOf("rescale_betas_zero_snr", {"false"});
  config.oneOf("num_train_timesteps", {"1000"});
  return NoiseSchedule::scaledLinear(config.positiveReal("beta_start", firstBeta),
                                     config.positiveReal("beta_end", lastBeta), timesteps);
}

ClipConfig folderClipConfig(const Path& folder) {
  const auto config = ModelConfig::fromFile(folder / "text_encoder/config.json", true);
  const auto tokens = ModelConfig::fromFile(folder / "tokenizer/special_tokens_map.json", false);
  const bool quick = config.oneOf("hidden_act", {"quick_gelu", "gelu"}) == "quick_gelu";
  // The text encoder's own pad_token_id is wrong in the published folders.
  const bool padsWithZero =
      tokens.has("pad_token") ? tokens.oneOf("pad_token", {"<|endoftext|>", "!"}) == "!" : !quick;
  return {.heads = config.count("num_attention_heads", 8),
          .activation = quick ? Activation::QuickGelu : Activation::Gelu,
          .epsilon = config.positiveReal("layer_norm_eps", 1e-5),
          .padToken = padsWithZero ? 0 : clipEndToken};
}

Model loadFolder(const ModelFiles& files) {
  const auto source = [&](const char* component, Precision precision) {
    return WeightSource(std::make_shared<const WeightFile>(files.components.at(component)), "",
                        precision);
  };
  const bool withVae = files.components.contains("vae");
  const auto unet = ModelConfig::fromFile(files.path / "unet/config.json", true);
  const auto vae = ModelConfig::fromFile(files.path / "vae/config.json", withVae);
  const auto scheduler =
      ModelConfig::fromFile(files.path / "scheduler/scheduler_config.json", true);
  const bool velocity =
      scheduler.oneOf("prediction_type", {"epsilon", "v_prediction"}) == "v_prediction";

  Model model;
  model.denoiser = std::make_shared<SdDenoiser>(
      buildUNet(model, source("unet", UNet::precision), folderUNetConfig(unet)),
      velocity ? Prediction::Velocity : Prediction::Noise, folderSchedule(scheduler),
      usualLatents(vae.positiveReal("scaling_factor", latentScale)));
  if (files.components.contains("text_encoder")) {
    addTextEncoder(model, source("text_encoder", ClipTextModel::precision),
                   folderClipConfig(files.path));
  }
  if (withVae) {
    vae.oneOf("_class_name", {"AutoencoderKL"});
    vae.oneOf("act_fn", {"silu", "swish"});
    addVae(model, source("vae", Vae::precision), vae.count("norm_num_groups", normGroups));
  }
  return model;
}

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): declared through families.h.
Model load(const ModelFiles& files) {
  return files.checkpoint ? loadCheckpoint(files.checkpoint) : loadFolder(files);
}

}  // namespace gesso::sd
