#include "engine/models/encoders/clip_vision_model.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/ops/smooth_resize.h"
#include "engine/recognition/model_config.h"

namespace gesso {
namespace {

struct VisionNames {
  const char* body;
  const char* patches;
  const char* classToken;
  const char* positions;
  const char* firstNorm;
  const char* lastNorm;
  const char* projection;
};

constexpr const char* sigLipBias = "vision_model.embeddings.patch_embedding.bias";

const VisionNames& visionNamesOf(ClipNaming naming) {
  static constexpr VisionNames transformers{"vision_model",
                                            "vision_model.embeddings.patch_embedding.weight",
                                            "vision_model.embeddings.class_embedding",
                                            "vision_model.embeddings.position_embedding.weight",
                                            "vision_model.pre_layrnorm",
                                            "vision_model.post_layernorm",
                                            "visual_projection"};
  static constexpr VisionNames openClip{"visual",
                                        "visual.conv1.weight",
                                        "visual.class_embedding",
                                        "visual.positional_embedding",
                                        "visual.ln_pre",
                                        "visual.ln_post",
                                        "visual.proj"};
  return naming == ClipNaming::OpenClip ? openClip : transformers;
}

}  // namespace

std::shared_ptr<const ClipVisionModel> ClipVisionModel::load(const Path& path) {
  return load(std::make_shared<const TensorFileHeader>(readTensorFileHeader(path)), "");
}

std::shared_ptr<const ClipVisionModel> ClipVisionModel::load(const HeaderPtr& header,
                                                             const std::string& prefix) {
  const WeightSource source(std::make_shared<const WeightFile>(header), prefix, precision);
  const ClipNaming naming = source.has("visual") ? ClipNaming::OpenClip : ClipNaming::Transformers;
  const VisionNames& names = visionNamesOf(naming);
  if (!source.has(names.classToken) && !source.has(sigLipBias)) {
    throw badInput(
        "{} holds no CLIP vision model; it may be DINOv2 or a text encoder. Choose SigLIP, or "
        "CLIP's ViT-L, ViT-H or ViT-G.",
        header->path.string());
  }
  // OpenAI's models have up to 24 layers; the larger ones keep 16 heads, and use true GELU.
  const bool isLarger = ClipBlock::countOf(source / names.body, naming) > 24;
  const ModelConfig file = ModelConfig::ofNetwork(*header);
  ClipBlockConfig config{
      file.count("num_attention_heads", file.count("clip_heads", isLarger ? 16 : 0))};
  if (source.has(sigLipBias)) {
    config.activation = Activation::TanhGelu;
    config.epsilon = 1e-6;
  } else if (file.has("hidden_act") ? file.oneOf("hidden_act", {"gelu", "quick_gelu"}) == "gelu"
                                    : isLarger) {
    config.activation = Activation::Gelu;
  }
  return std::make_shared<const ClipVisionModel>(source, naming, config);
}

ClipVisionModel::ClipVisionModel(const WeightSource& root, ClipNaming naming,
                                 const ClipBlockConfig& config)
    : isSigLip_(root.has(sigLipBias)),
      width_(root.size(visionNamesOf(naming).patches, 0)),
      patchSide_(root.size(visionNamesOf(naming).patches, 2)),
      patchesAcross_(std::max<std::int64_t>(
          std::lround(std::sqrt(root.size(visionNamesOf(naming).positions, 0) - 1)), 1)),
      patches_(root.require(visionNamesOf(naming).patches, {width_, 3, patchSide_, patchSide_})),
      extra_(root.require(isSigLip_ ? sigLipBias : visionNamesOf(naming).classToken, {width_})),
      positions_(root.require(visionNamesOf(naming).positions,
                              {patchesAcross_ * patchesAcross_ + (isSigLip_ ? 0 : 1), width_})),
      embeddings_{patches_, extra_, positions_},
      blocks_(ClipBlock::allOf(root / visionNamesOf(naming).body, naming, width_, config)),
      lastNorm_(root / visionNamesOf(naming).lastNorm, width_, config.epsilon) {
  if (!isSigLip_) {
    firstNorm_.emplace(root / visionNamesOf(naming).firstNorm, width_);
    projection_.emplace(root, visionNamesOf(naming).projection, width_);
  }
  weights_ = root.group();
}

// [1, 3, side, side], through 8 bits as the model was trained.
Tensor ClipVisionModel::prepared(const Tensor& picture, bool crops) const {
  // SigLIP's 27 patches of 14 leave a margin of its 384 pixels unseen.
  const std::int64_t seen = patchesAcross_ * patchSide_;
  const std::int64_t side = isSigLip_ && seen == 378 ? 384 : seen;
  const double scale =
      static_cast<double>(side) / static_cast<double>(std::min(picture.size(1), picture.size(2)));
  const auto resized = [&](int dimension) -> std::int64_t {
    return crops ? std::llrint(scale * static_cast<double>(picture.size(dimension))) : side;
  };
  Tensor planes = ops::resizeSmoothly(ops::toChannelsFirst(picture), resized(1), resized(2));
  for (const int dimension : {2, 3})
    planes = ops::slice(planes, dimension, (planes.size(dimension) - side) / 2, seen);
  planes = ops::round(ops::clamp(planes * 255, 0, 255)) / 255;
  if (isSigLip_) return planes * 2 + -1.0;
  constexpr std::array means{0.48145466F, 0.4578275F, 0.40821073F};
  constexpr std::array deviations{0.26862954F, 0.26130258F, 0.27577711F};
  return (planes - ops::fromValues(means, {3, 1, 1})) / ops::fromValues(deviations, {3, 1, 1});
}

Tensor ClipVisionModel::embed(RunContext& run, const Tensor& planes) const {
  const Tensor squares = ops::reshape(run.place(planes, precision),
                                      {3, patchesAcross_, patchSide_, patchesAcross_, patchSide_});
  const Tensor rows = ops::reshape(ops::permute(squares, {1, 3, 0, 2, 4}),
                                   {1, patchesAcross_ * patchesAcross_, -1});
  const Lease lease = run.lease(embeddings_);
  Tensor tokens = ops::linear(rows, ops::reshape(lease[patches_], {width_, -1}), {});
  tokens = isSigLip_
               ? tokens + lease[extra_]
               : ops::concat(ops::copy(ops::reshape(lease[extra_], {1, 1, width_})), tokens, 1);
  return tokens + lease[positions_];
}

ClipVisionModel::Output ClipVisionModel::encode(RunContext& run, const Tensor& pixels,
                                                bool crops) const {
  constexpr std::array<std::size_t, 3> keptFromTheEnd{2, 11, 20};
  std::vector<ops::Assembly> all;  // The inner states as they are reached, and then the embeddings.
  run.repeat(pixels.size(0), [&](std::int64_t picture) {
    std::size_t next = 0;
    const auto keep = [&](const Tensor& result) {
      Shape shape = result.shape();
      shape.front() = pixels.size(0);
      if (next == all.size()) all.emplace_back(shape);
      all[next++].add(ops::toHost(result), {picture});
    };
    Tensor x = embed(run, prepared(ops::slice(pixels, 0, picture, 1), crops));
    if (firstNorm_) x = firstNorm_->forward(run, x);
    for (std::size_t i = 0; i < blocks_.size(); ++i) {
      x = blocks_[i].forward(run, x);
      if (isSigLip_ && std::ranges::count(keptFromTheEnd, blocks_.size() - i) > 0) keep(x);
    }
    x = lastNorm_.forward(run, isSigLip_ ? x : ops::reshape(ops::slice(x, 1, 0, 1), {1, width_}));
    keep(projection_ ? projection_->forward(run, x) : x);
  });
  Output output{all.back().whole()};
  output.innerStates.reserve(all.size() - 1);
  for (auto state = all.rbegin() + 1; state != all.rend(); ++state)
    output.innerStates.push_back(state->whole());
  return output;
}

}  // namespace gesso
