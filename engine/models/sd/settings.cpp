#include "engine/models/sd/settings.h"

#include "engine/models/model_config.h"
#include "engine/models/sd/layout.h"

namespace gesso::sd {
namespace {

constexpr std::int64_t version1Heads = 8;

std::optional<Prediction> checkpointPrediction(const SafetensorsHeader& header,
                                               const ModelConfig& metadata) {
  if (header.find("ztsnr") != nullptr) {
    throw badInput(
        "{} needs a zero-terminal-SNR schedule, which Gesso lacks. Choose another model.",
        header.path.string());
  }
  if (header.find("v_pred") != nullptr) return Prediction::Velocity;
  if (!metadata.has("modelspec.prediction_type"))
    return isVersion2(header) ? std::nullopt : std::optional(Prediction::Noise);
  const std::string type =
      metadata.oneOf("modelspec.prediction_type", {"epsilon", "eps", "v", "v_prediction"});
  return type.starts_with('v') ? Prediction::Velocity : Prediction::Noise;
}

ClipConfig checkpointClip(const SafetensorsHeader& header, const ModelConfig& metadata) {
  ClipConfig config{.heads = metadata.count("gesso.clip_heads", 0)};
  const auto prefix = textEncoderPrefix(header);
  if (!prefix || !isVersion2(header)) return config;
  const bool openClip = prefix->ends_with(".model.");
  config.naming = openClip ? ClipNaming::OpenClip : ClipNaming::Transformers;
  config.activation = Activation::Gelu;
  config.padToken = 0;
  // SD 2 stops a layer short of CLIP-H's 24. Files converted from diffusers have already lost it.
  const std::string layers = *prefix + (openClip ? "transformer.resblocks." : "encoder.layers.");
  const bool alreadyCut = header.hasPrefix(layers + "22.") && !header.hasPrefix(layers + "23.");
  config.skippedLayers = alreadyCut ? 0 : 1;
  return config;
}

Settings checkpointSettings(const SafetensorsHeader& header) {
  const ModelConfig metadata = ModelConfig::fromMetadata(header);
  // The inner type is named because GCC 13 to 15 destroy a bare {…} twice if a later member throws.
  Settings settings{.unet = UNetConfig{.heads = metadata.counts("gesso.unet_heads")},
                    .clip = checkpointClip(header, metadata),
                    .prediction = checkpointPrediction(header, metadata)};
  if (settings.unet.heads.empty() && !isVersion2(header)) settings.unet.heads = {version1Heads};
  return settings;
}

// Settings that change the arithmetic and no tensor's shape must have Stable Diffusion's values.
UNetConfig folderUNet(const ModelConfig& config) {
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
  return {heads, config.count("norm_num_groups", UNetConfig().groups),
          config.positiveReal("norm_eps", 1e-5)};
}

ClipConfig folderClip(const Path& folder) {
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

void readScheduler(const ModelConfig& config, Settings& settings) {
  config.oneOf("trained_betas", {"null"});
  config.oneOf("rescale_betas_zero_snr", {"false"});
  config.oneOf("num_train_timesteps", {"1000"});
  Betas& betas = settings.betas;
  betas = {config.positiveReal("beta_start", betas.first),
           config.positiveReal("beta_end", betas.last),
           config.oneOf("beta_schedule", {"scaled_linear", "linear"}) == "scaled_linear"};
  if (betas.first >= 1 || betas.last >= 1)
    throw config.unusable(betas.first >= 1 ? "beta_start" : "beta_end", "a number under 1");
  const bool velocity =
      config.oneOf("prediction_type", {"epsilon", "v_prediction"}) == "v_prediction";
  settings.prediction = velocity ? Prediction::Velocity : Prediction::Noise;
}

Settings folderSettings(const ModelFiles& files) {
  Settings settings{.unet =
                        folderUNet(ModelConfig::fromFile(files.path / "unet/config.json", true))};
  readScheduler(ModelConfig::fromFile(files.path / "scheduler/scheduler_config.json", true),
                settings);
  if (files.components.contains("text_encoder")) settings.clip = folderClip(files.path);
  const auto vae =
      ModelConfig::fromFile(files.path / "vae/config.json", files.components.contains("vae"));
  vae.oneOf("_class_name", {"AutoencoderKL"});
  vae.oneOf("act_fn", {"silu", "swish"});
  settings.latentScale = vae.positiveReal("scaling_factor", settings.latentScale);
  settings.vaeGroups = vae.count("norm_num_groups", settings.vaeGroups);
  return settings;
}

}  // namespace

Settings readSettings(const ModelFiles& files) {
  return files.checkpoint ? checkpointSettings(*files.checkpoint) : folderSettings(files);
}

}  // namespace gesso::sd
