#include "engine/families/anima/anima_denoiser.h"

#include <algorithm>
#include <cmath>

#include "engine/families/anima/describe/family.h"
#include "engine/models/mmdit/patches.h"
#include "engine/ops/arithmetic.h"
#include "engine/recognition/model_config.h"

namespace gesso::anima {
namespace {

using mmdit::patchesAlong;

// A shorter text is filled up with zeros, which are attended to like any token.
std::int64_t paddedLength(const Prompt& prompt) {
  constexpr std::int64_t leastTokens = 512;
  const auto* tokens = prompt.attachments.find<T5Tokens>();
  return std::max<std::int64_t>(tokens != nullptr ? std::ssize(tokens->ids) : 0, leastTokens);
}

// How many times longer the longest wave of the rotary embedding is than usual, along both sides.
double rotaryStretchOf(const WeightSource& source) {
  const ModelConfig file = ModelConfig::ofNetwork(source.file().header());
  if (!file.has("rope_scale")) return 4;
  const std::vector<std::int64_t> scales = file.counts("rope_scale");
  if (scales.size() != 3 || scales[1] != scales[2])
    throw file.unusable("rope_scale", "three numbers, of which the last two are equal");
  return static_cast<double>(scales[1]);
}

std::vector<Block> blocksIn(const WeightSource& source, const Sizes& sizes) {
  std::vector<Block> blocks;
  blocks.reserve(source.count("blocks"));
  for (std::int64_t i = 0; i < source.count("blocks"); ++i)
    blocks.emplace_back(source / "blocks" / i, sizes, i);
  return blocks;
}

}  // namespace

AnimaDenoiser::AnimaDenoiser(const WeightSource& source)
    : sizes_(source),
      latentChannels_(source.size("final_layer.linear.weight", 0) / 4),
      rotaryStretch_(rotaryStretchOf(source)),
      adapter_(source / "llm_adapter", sizes_.contextWidth),
      time_(source.scope(), width()),
      imageInput_(source / "x_embedder.proj.1", 4 * (latentChannels_ + 1), width(), Bias::Absent),
      blocks_(blocksIn(source, sizes_)),
      last_(source / "final_layer", width(), 4 * latentChannels_),
      weights_(source.group()) {}

std::vector<Site> AnimaDenoiser::sites() const {
  std::vector<Site> all{{Site::Kind::BlockStack, Site::Section::Trunk, 0, width()}};
  for (std::size_t i = 0; i < blocks_.size(); ++i) {
    std::ranges::copy(blocks_[i].sites(), std::back_inserter(all));
    all.push_back({Site::Kind::BlockOutput, Site::Section::Trunk, i, width()});
  }
  return all;
}

bool AnimaDenoiser::canShareAPass(const std::vector<PassSetup::Entry>& entries) const {
  return std::ranges::all_of(entries, [&](const PassSetup::Entry& entry) {
    return paddedLength(entry.prompt) == paddedLength(entries.front().prompt);
  });
}

Tensor AnimaDenoiser::textOf(RunContext& run, const Prompt& prompt) const {
  const auto* tokens = prompt.attachments.find<T5Tokens>();
  if (tokens == nullptr) {
    throw badInput(
        "The prompt was not encoded for {}. Load Qwen3 0.6B with CLIPLoader, as the type "
        "stable_diffusion.",
        familyName);
  }
  requireWidth(prompt.hidden, adapter_.inputs(), familyName);
  Tensor text = adapter_.forward(run, prompt.hidden, *tokens);
  const std::int64_t missing = paddedLength(prompt) - text.size(1);
  if (missing == 0) return text;
  return ops::concat(text, ops::zeros({1, missing, text.size(2)}, text.dtype(), text.device()), 1);
}

// A head's first numbers tell the frame, which is always 0 here. The base is stretched as in
// NTK-aware scaling.
ops::Rotation AnimaDenoiser::rotationFor(RunContext& run, const Window& window) const {
  const std::int64_t side = sizes_.headWidth / 6 * 2;
  const double base =
      10000 * std::pow(rotaryStretch_, static_cast<double>(side) / static_cast<double>(side - 2));
  ops::Rotation rotation =
      mmdit::rotationFor(run, 0, {{patchesAlong(window.height), patchesAlong(window.width)}},
                         {sizes_.headWidth - 2 * side, side, side}, base);
  rotation.pairsNeighbours = false;
  return rotation;
}

Tensor AnimaDenoiser::embed(RunContext& run, const Tensor& latent) const {
  Tensor x = mmdit::toPatches(run.place(latent, layerPrecision), mmdit::PatchOrder::ByChannel);
  // One more channel marks padding, and a picture has none.
  x = ops::concat(x, ops::zeros({x.size(0), x.size(1), 4}, x.dtype(), x.device()), 2);
  x = imageInput_.forward(run, x);
  // The sum of the blocks' outputs outgrows fp16.
  return x.dtype() == DType::Float16 ? ops::convert(x, DType::Float32) : x;
}

Tensor AnimaDenoiser::forward(RunContext& run, mmdit::Trunk& trunk, const Context& context,
                              const PassInput& input) const {
  const Tensor waves =
      run.place(ops::timestepEmbedding(input.sigmaOnDevice, width()), layerPrecision);
  const Time time = time_.forward(run, ops::reshape(waves, {1, 1, -1}));
  const auto range = [&](RunContext& own, mmdit::Streams streams, const mmdit::BlockInputs& shared,
                         std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i)
      streams.image =
          blocks_[i].forward(own, std::move(streams.image), {time, context.text, shared});
    return streams;
  };
  Tensor x = ops::repeat(embed(run, input.x), 0, context.text.size(0));
  x = trunk.forward(run, input, {.image = std::move(x)}, context.inputs, range);
  x = last_.forward(run, x, time);
  const std::int64_t columns = input.x.size(3);
  // A patch comes out in another order than it went in.
  return mmdit::fromPatches(x, patchesAlong(columns), input.x.size(2), columns,
                            mmdit::PatchOrder::ByCell);
}

Pass AnimaDenoiser::prepare(RunContext& run, const PassSetup& setup) const {
  mmdit::refuseControls(setup, familyName);
  std::vector<Tensor> texts;
  texts.reserve(setup.entries.size());
  for (const PassSetup::Entry& entry : setup.entries) texts.push_back(textOf(run, entry.prompt));
  Context context{ops::concat(texts, 0), {.rotation = rotationFor(run, setup.window)}};
  return [this, trunk = std::make_shared<mmdit::Trunk>(blocks()), context = std::move(context)](
             RunContext& stepRun, const PassInput& input) {
    return byEntry(forward(stepRun, *trunk, context, input), context.text.size(0));
  };
}

}  // namespace gesso::anima
