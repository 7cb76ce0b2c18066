#include "engine/families/flux2/flux2_denoiser.h"

#include <algorithm>

#include "engine/families/flux2/describe/family.h"
#include "engine/families/flux2/reference_keys.h"
#include "engine/models/mmdit/cells.h"
#include "engine/models/mmdit/references.h"
#include "engine/models/patches/reference_cache.h"
#include "engine/ops/arithmetic.h"
#include "engine/recognition/model_config.h"
#include "engine/sampling/diffusion_model.h"

namespace gesso::flux2 {
namespace {

ReferenceMethod methodOf(const PassSetup& setup) {
  using enum ReferenceMethod;
  const Prompt& prompt = setup.entries.front().prompt;
  if (setup.model.sitePatches.find<ReferenceCache>() == nullptr) {
    return mmdit::referenceMethodOf(
        prompt, familyName, {Index, Offset, Uxo, IndexTimestepZero, IndexTimestepZeroIsolated});
  }
  mmdit::referenceMethodOf(prompt, "With FluxKVCache, FLUX.2",
                           {IndexTimestepZero, IndexTimestepZeroIsolated});
  return IndexTimestepZeroIsolated;
}

// The picture's own, and then the references'. Indexed ones lie ten apart in time.
std::vector<mmdit::PatchGrid> gridsOf(const PassSetup& setup, ReferenceMethod method) {
  constexpr std::int64_t indexSpacing = 10;
  const mmdit::PatchGrid own{setup.window.height, setup.window.width};
  std::vector grids =
      mmdit::referenceGrids(setup.entries.front().prompt.references, method, own, /*patchSide=*/1);
  if (method != ReferenceMethod::Offset) {
    for (mmdit::PatchGrid& grid : grids) grid.layer *= indexSpacing;
  }
  grids.insert(grids.begin(), own);
  return grids;
}

mmdit::CellPosition positionIn(const mmdit::PatchGrid& grid, std::int64_t row,
                               std::int64_t column) {
  return {static_cast<double>(grid.layer), static_cast<double>(grid.top + row),
          static_cast<double>(grid.left + column), 0};
}

bool hasBatchOfReferences(const PassSetup::Entry& entry) {
  return std::ranges::any_of(entry.prompt.references,
                             [](const Tensor& reference) { return reference.size(0) > 1; });
}

}  // namespace

// What no step changes.
struct Flux2Denoiser::Context {
  mmdit::Trunk trunk;
  ReferenceMethod method;
  Tensor text;
  Tensor guidance;
  mmdit::BlockInputs inputs;
  std::vector<Tensor> references;         // Each entry's, if they go along with the picture,
  Tensor referenceTime;                   // and their time's embedding, if it is not the picture's.
  std::optional<ReferenceKeys> isolated;  // If they do not.
};

Flux2Denoiser::Flux2Denoiser(const WeightSource& source)
    : precision_(source.precision()),
      width_(source.size("img_in.weight", 0)),
      headWidth_(source.size("double_blocks.0.img_attn.norm.key_norm.scale", 0)),
      textWidth_(source.size("txt_in.weight", 1)),
      rotaryBase_(ModelConfig::ofNetwork(source.file().header()).positiveReal("rope_theta", 2000)),
      last_(source / "final_layer", width_, Bias::Absent),
      imageInput_(source / "img_in", latentChannels(), width_, Bias::Absent),
      textInput_(source / "txt_in", textWidth_, width_, Bias::Absent),
      time_(source / "time_in", width_),
      network_(source, width_) {
  mmdit::requireFourAxes(source, headWidth_);
  if (source.has("guidance_in")) guidance_.emplace(source / "guidance_in", width_);
  weights_ = source.group();
}

// As in ComfyUI, zeros before a short prompt bring it to the length that the model was trained on.
Tensor Flux2Denoiser::embedText(RunContext& run, const PassSetup& setup) const {
  constexpr std::int64_t trainedTokens = 512;
  Tensor hidden = mmdit::promptParts(setup, &Prompt::hidden, textWidth_, "this version of FLUX.2");
  if (const std::int64_t missing = trainedTokens - hidden.size(1); missing > 0)
    hidden = ops::concat(ops::zeros({hidden.size(0), missing, textWidth_}), hidden, 1);
  return textInput_.forward(run, run.place(hidden, precision_));
}

Tensor Flux2Denoiser::embedGuidance(RunContext& run, const PassSetup& setup) const {
  std::vector<Tensor> rows;
  rows.reserve(setup.entries.size());
  for (const PassSetup::Entry& entry : setup.entries) {
    const std::optional<double> scale =
        entry.prompt.attachments.orDefault<DistilledGuidance>().scale;
    rows.push_back(
        guidance_ && scale
            ? guidance_->forward(
                  run, mmdit::embeddedNumber(run, 1000 * static_cast<float>(*scale), precision_))
            : ops::zeros({1, width_}, run.dtype(precision_), run.device()));
  }
  return ops::concat(rows, 0);
}

void Flux2Denoiser::addReferences(RunContext& run, const PassSetup& setup, Context& context) const {
  const bool isIsolated = context.method == ReferenceMethod::IndexTimestepZeroIsolated;
  const bool areShared = isIsolated && std::ranges::none_of(setup.entries, hasBatchOfReferences);
  const std::int64_t rows = areShared ? 1 : setup.start.size(0);
  std::vector<Tensor> references;
  references.reserve(setup.entries.size());
  for (const PassSetup::Entry& entry : setup.entries) {
    const Tensor tokens = mmdit::referenceTokens(setup, entry.prompt, mmdit::cellsAsTokens);
    references.push_back(run.place(ops::slice(tokens, 0, 0, rows), precision_));
  }
  Tensor time;
  if (isIsolated || context.method == ReferenceMethod::IndexTimestepZero)
    time = time_.forward(run, mmdit::embeddedNumber(run, 0, precision_));
  if (!isIsolated) {
    context.references = std::move(references);
    context.referenceTime = time;
    return;
  }
  const std::int64_t start = context.text.size(1) + setup.window.height * setup.window.width;
  mmdit::BlockInputs own = context.inputs;
  own.rotation = context.inputs.rotationOf(start, references.front().size(1));
  context.inputs.rotation = context.inputs.rotationOf(0, start);
  Tensor tokens = imageInput_.forward(run, ops::concat(references, 0));
  context.isolated.emplace(
      run, network_, std::move(tokens), std::ssize(references),
      network_.modulationsFor(run, mmdit::conditionOf(time, context.guidance, rows)),
      std::move(own));
}

Tensor Flux2Denoiser::forward(RunContext& run, Context& context, const PassInput& input) const {
  const std::int64_t pictures = input.x.size(0);
  Tensor x = mmdit::cellsAsTokens(run.place(input.x, precision_));
  const std::int64_t ownTokens = x.size(1);
  x = ops::repeat(x, 0, context.text.size(0));
  if (!context.references.empty()) x = ops::concat(x, picturesOf(context.references, input), 1);
  x = imageInput_.forward(run, x);

  const Tensor condition = mmdit::conditionOf(
      time_.forward(run, mmdit::embeddedTime(run, input, precision_)), context.guidance, pictures);
  const Network::Modulations noisy = network_.modulationsFor(run, condition);
  std::optional<Network::Modulations> clean;
  if (context.referenceTime.defined()) {
    clean = network_.modulationsFor(
        run, mmdit::conditionOf(context.referenceTime, context.guidance, pictures));
  }
  const Network::BlockSetup setUp =
      context.isolated ? context.isolated->reader(run, input) : nullptr;

  const auto range = [&](RunContext& own, mmdit::Streams streams, const mmdit::BlockInputs& inputs,
                         std::size_t first, std::size_t end) {
    Network::Modulations modulations = noisy;
    if (clean) {
      const std::int64_t start = ownTokens - inputs.firstImageToken;
      const std::int64_t textTokens = streams.text.defined() ? streams.text.size(1) : 0;
      modulations.image = mmdit::followedBy(noisy.image, start, clean->image);
      modulations.single = noisy.single.followedBy(textTokens + start, clean->single);
    }
    return network_.forward(own, std::move(streams), modulations, inputs, first, end, setUp);
  };
  x = context.trunk.forward(run, input, {forEachPicture(context.text, pictures), std::move(x)},
                            context.inputs, range);
  if (!x.defined()) return x;
  x = last_.forward(run, ops::slice(x, 1, 0, ownTokens), condition);
  return mmdit::tokensAsCells(x, input.x.size(2), input.x.size(3));
}

Pass Flux2Denoiser::prepare(RunContext& run, const PassSetup& setup) const {
  mmdit::refuseControls(setup, familyName);
  const auto context =
      std::make_shared<Context>(Context{mmdit::Trunk(blocks(), setup), methodOf(setup),
                                        embedText(run, setup), embedGuidance(run, setup)});
  context->inputs = {.heads = width_ / headWidth_,
                     .rotation = mmdit::rotationOfCells(run, context->text.size(1),
                                                        gridsOf(setup, context->method), headWidth_,
                                                        rotaryBase_, positionIn)};
  if (!setup.entries.front().prompt.references.empty()) addReferences(run, setup, *context);
  return [this, context](RunContext& stepRun, const PassInput& input) {
    const Tensor output = forward(stepRun, *context, input);
    return output.defined() ? byEntry(output, context->text.size(0)) : std::vector<Tensor>();
  };
}

}  // namespace gesso::flux2
