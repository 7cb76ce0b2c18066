#include "engine/families/flux3/flux3_denoiser.h"

#include <algorithm>
#include <cmath>

#include "engine/families/flux3/describe/family.h"
#include "engine/models/mmdit/cells.h"
#include "engine/models/mmdit/references.h"
#include "engine/ops/arithmetic.h"
#include "engine/recognition/model_config.h"

namespace gesso::flux3 {
namespace {

// Cells lie half a position apart, and the references count backwards from the text's start.
mmdit::CellPosition positionIn(const mmdit::PatchGrid& grid, std::int64_t row,
                               std::int64_t column) {
  return {0, 0.5 * static_cast<double>(row), 0.5 * static_cast<double>(column),
          -static_cast<double>(grid.layer)};
}

// As in ComfyUI, a solver's level between two of the schedule's counts as the nearer one.
float levelAfter(float sigma, const std::vector<float>& sigmas) {
  if (sigmas.empty()) return 0;
  const auto nearest =
      std::ranges::min_element(sigmas, {}, [&](float level) { return std::abs(level - sigma); });
  return nearest + 1 == sigmas.end() ? *nearest : *(nearest + 1);
}

}  // namespace

Flux3Denoiser::Flux3Denoiser(const WeightSource& source)
    : precision_(source.precision()),
      width_(source.size("emb_in.image.weight", 0)),
      headWidth_(source.size("single_blocks.0.norm.key_norm.scale", 0)),
      rotaryBase_(ModelConfig::ofNetwork(source.file().header()).positiveReal("rope_theta", 10000)),
      time_(source / "time_in", width_),
      text_(source, {"txt", "txt_in", "txt_mode_blocks"}, width_),
      image_(source, {"image", "emb_in.image", "content_mode_blocks.image"}, width_),
      references_(source, {"image_cond", "emb_in.image_cond", "content_mode_blocks.image_cond"},
                  width_),
      joint_(Block::allIn(source, "single_blocks", width_)),
      last_(source / "final_layer.image", width_, Bias::Absent) {
  mmdit::requireFourAxes(source, headWidth_);
  if (image_.inputs() != latentChannels() || references_.inputs() != latentChannels()) {
    throw source.error(formatted("it reads latents of {} and {} channels, and makes one of {}",
                                 image_.inputs(), references_.inputs(), latentChannels()));
  }
  if (source.has("ref_time_in")) target_.emplace(source / "ref_time_in", width_);
  weights_ = source.group();
}

Tensor Flux3Denoiser::conditionOf(RunContext& run, const Tensor& waves,
                                  const Tensor& target) const {
  Tensor time = time_.forward(run, waves);
  if (target.defined()) time = time + target;
  return ops::reshape(ops::activate(time, Activation::Silu), {1, 1, -1});
}

Flux3Denoiser::Conditions Flux3Denoiser::throughOwnBlocks(RunContext& run, const Context& context,
                                                          const Tensor& target) const {
  const Tensor& text = context.conditions.text.tokens;
  const Tensor& references = context.conditions.references.tokens;
  mmdit::BlockInputs inputs = context.inputs;
  inputs.condition = conditionOf(run, mmdit::embeddedNumber(run, 0, precision_), target);
  Conditions result{text_.forward(run, text, inputs, 0)};
  if (references.defined()) {
    result.references =
        references_.forward(run, references, inputs, text.size(1) + context.ownTokens);
  }
  return result;
}

Flux3Denoiser::Context Flux3Denoiser::contextFor(RunContext& run, const PassSetup& setup) const {
  using enum ReferenceMethod;
  const Prompt& first = setup.entries.front().prompt;
  // Its references are always numbered and free of noise, which either name describes.
  mmdit::referenceMethodOf(first, familyName, {IndexTimestepZero, Index});
  const mmdit::PatchGrid own{setup.window.height, setup.window.width};
  std::vector grids = mmdit::referenceGrids(first.references, Index, own, /*patchSide=*/1);
  grids.insert(grids.begin(), own);

  Context context{.ownTokens = own.rows * own.columns, .sigmas = setup.sigmas};
  const Tensor hidden = mmdit::promptParts(setup, &Prompt::hidden, text_.inputs(), familyName);
  context.conditions.text.tokens = text_.embed(run, run.place(hidden, precision_));
  if (!first.references.empty()) {
    std::vector<Tensor> tokens;
    tokens.reserve(setup.entries.size());
    for (const PassSetup::Entry& entry : setup.entries)
      tokens.push_back(mmdit::referenceTokens(setup, entry.prompt, mmdit::cellsAsTokens));
    context.conditions.references.tokens =
        references_.embed(run, run.place(ops::concat(tokens, 0), precision_));
  }
  context.inputs = {.heads = width_ / headWidth_,
                    .rotation = mmdit::rotationOfCells(run, hidden.size(1), grids, headWidth_,
                                                       rotaryBase_, positionIn)};
  if (!target_) context.conditions = throughOwnBlocks(run, context, {});
  return context;
}

Tensor Flux3Denoiser::forward(RunContext& run, const Context& context,
                              const PassInput& input) const {
  const std::int64_t entries = context.conditions.text.tokens.size(0);
  const std::int64_t textTokens = context.conditions.text.tokens.size(1);
  Context now = context;
  Tensor& references = now.conditions.references.tokens;
  if (references.defined()) references = picturesOf(byEntry(references, entries), input);
  Tensor target;
  if (target_) {
    target = target_->forward(
        run,
        mmdit::embeddedNumber(run, 1000 * levelAfter(input.sigma, context.sigmas), precision_));
    now.conditions = throughOwnBlocks(run, now, target);
  }

  // The picture's own blocks do not see the text, so every entry shares their work.
  now.inputs.condition = conditionOf(run, mmdit::embeddedTime(run, input, precision_), target);
  Mode::Output image =
      image_.forward(run, image_.embed(run, mmdit::cellsAsTokens(run.place(input.x, precision_))),
                     now.inputs, textTokens);
  Tensor x = ops::repeat(std::exchange(image.tokens, {}), 0, entries);
  mmdit::Modulation modulation =
      now.conditions.text.modulation.followedBy(textTokens, image.modulation);
  if (references.defined()) {
    x = ops::concat(x, std::exchange(references, {}), 1);
    modulation =
        modulation.followedBy(textTokens + context.ownTokens, now.conditions.references.modulation);
  }

  const auto range = [&](RunContext& own, mmdit::Streams streams, const mmdit::BlockInputs& inputs,
                         std::size_t first, std::size_t end) {
    return mmdit::asOneStream(std::move(streams), [&](Tensor all) {
      for (std::size_t i = first; i < end; ++i)
        all = joint_[i].forward(own, all, modulation, inputs);
      return all;
    });
  };
  x = mmdit::Trunk(blocks()).forward(
      run, input, {forEachPicture(now.conditions.text.tokens, input.x.size(0)), std::move(x)},
      now.inputs, range);
  x = last_.forward(run, ops::slice(x, 1, 0, context.ownTokens), now.inputs.condition);
  return mmdit::tokensAsCells(x, input.x.size(2), input.x.size(3));
}

Pass Flux3Denoiser::prepare(RunContext& run, const PassSetup& setup) const {
  mmdit::refuseControls(setup, familyName);
  return [this, context = contextFor(run, setup)](RunContext& stepRun, const PassInput& input) {
    return byEntry(forward(stepRun, context, input), context.conditions.text.tokens.size(0));
  };
}

}  // namespace gesso::flux3
