#include "engine/families/qwen_image/qwen_image_denoiser.h"

#include "engine/families/qwen_image/describe/family.h"
#include "engine/families/qwen_image/qwen_image_control.h"
#include "engine/models/mmdit/references.h"

namespace gesso::qwen_image {

struct QwenImageDenoiser::Prepared {
  mmdit::ControlPass controls;
  Context context;
  mmdit::Trunk trunk;
  std::int64_t layers = 1;
  std::vector<Tensor> references;  // Each entry's patches, if they have any.
  Tensor cleanCondition;           // If those are read at timestep zero.
};

QwenImageDenoiser::QwenImageDenoiser(const WeightSource& source)
    : embedder_(source),
      blocks_(blocksIn(source, "transformer_blocks", embedder_.width())),
      last_(source.scope(), embedder_.width(), 4 * embedder_.latentChannels()),
      hasCleanReferences_(hasCleanReferences(source.file().header())),
      weights_(source.group()) {}

// As in ComfyUI, uxo/uno lays them out as offset does.
ReferenceMethod QwenImageDenoiser::methodOf(const Prompt& prompt) const {
  using enum ReferenceMethod;
  const ReferenceMethod method = mmdit::referenceMethodOf(
      prompt, familyName,
      hasCleanReferences_ ? std::vector{IndexTimestepZero, Index, Offset, Uxo}
                          : std::vector{Index, IndexTimestepZero, Offset, Uxo});
  return method == Uxo ? Offset : method;
}

std::vector<mmdit::PatchGrid> QwenImageDenoiser::gridsOf(const PassSetup& setup) const {
  const Prompt& prompt = setup.entries.front().prompt;
  std::vector grids(setup.frames, gridOf(setup.window));
  for (std::int64_t layer = 0; layer < setup.frames; ++layer) grids[layer].layer = layer;
  // Unless it is told otherwise, the layered model has its references before its own layers.
  const bool countsDown =
      embedder_.isLayered() && prompt.attachments.find<ReferenceMethod>() == nullptr;
  grids.reserve(grids.size() + prompt.references.size());
  for (mmdit::PatchGrid grid :
       mmdit::referenceGrids(prompt.references, methodOf(prompt), gridOf(setup.window))) {
    if (countsDown) grid.layer = -grid.layer;
    grids.push_back(grid);
  }
  return grids;
}

Tensor QwenImageDenoiser::forward(RunContext& run, Prepared& pass, const PassInput& input) const {
  const std::int64_t entries = pass.context.text.size(0);
  const std::int64_t pictures = input.x.size(0) / pass.layers;
  mmdit::BlockResiduals residuals;
  pass.controls(run, input, residuals);

  Tensor x = mmdit::toPatches(run.place(input.x, embedder_.precision()), patchOrder);
  x = ops::repeat(ops::reshape(x, {pictures, -1, x.size(2)}), 0, entries);
  const CleanTokens clean{pass.cleanCondition, x.size(1)};
  if (!pass.references.empty()) {
    std::vector<Tensor> own = pass.references;
    for (Tensor& batch : own)
      batch = ops::slice(batch, 0, input.firstPicture / pass.layers, pictures);
    x = ops::concat(x, ops::concat(own, 0), 1);
  }
  x = embedder_.tokensOf(run, x);
  const Tensor condition =
      embedder_.conditionOf(run, mmdit::embeddedTime(run, input, embedder_.precision()));

  // As in ComfyUI, a patch sees a block's output before the ControlNets add to it.
  const auto range = [&](RunContext& own, mmdit::Streams streams, const mmdit::BlockInputs& inputs,
                         std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      if (i > 0) residuals.apply(i - 1, streams.image);
      if (!mmdit::isSkipped(inputs, i, streams.image))
        blocks_[i].forward(own, streams, inputs, clean);
      if (!inputs.sites.isPatched(Site::Kind::BlockOutput)) residuals.apply(i, streams.image);
    }
    return streams;
  };
  x = pass.trunk.forward(run, input, {forEachPicture(pass.context.text, pictures), std::move(x)},
                         pass.context.inputsFor(condition, pictures), range);
  if (!x.defined()) return x;
  residuals.apply(blocks() - 1, x);

  x = last_.forward(run, ops::slice(x, 1, 0, clean.firstToken), condition);
  const std::int64_t columns = input.x.size(3);
  return mmdit::fromPatches(ops::reshape(x, {x.size(0) * pass.layers, -1, x.size(2)}),
                            mmdit::patchesAlong(columns), input.x.size(2), columns, patchOrder);
}

Pass QwenImageDenoiser::prepare(RunContext& run, const PassSetup& setup) const {
  if (setup.frames > 1 && !embedder_.isLayered()) {
    throw badInput(
        "The latent has {} layers or frames, and this model makes single pictures. Use "
        "EmptySD3LatentImage, or Qwen-Image-Layered.",
        setup.frames);
  }
  const auto prepareControl = [&](RunContext& own, const Control& control) {
    const auto* network = dynamic_cast<const ControlNet*>(control.model->network.get());
    return network != nullptr && !embedder_.isLayered()
               ? network->prepare(own, control, setup, *this)
               : nullptr;
  };
  const auto pass = std::make_shared<Prepared>(Prepared{
      mmdit::prepareControls(run, setup, familyName, prepareControl),
      embedder_.prepare(run, setup, gridsOf(setup)), mmdit::Trunk(blocks(), setup), setup.frames});
  const auto toPatches = [](const Tensor& latent) { return mmdit::toPatches(latent, patchOrder); };
  for (const PassSetup::Entry& entry : setup.entries) {
    if (entry.prompt.references.empty()) continue;
    pass->references.push_back(
        run.place(mmdit::referenceTokens(setup, entry.prompt, toPatches), embedder_.precision()));
  }
  if (!pass->references.empty() &&
      methodOf(setup.entries.front().prompt) == ReferenceMethod::IndexTimestepZero) {
    pass->cleanCondition =
        embedder_.conditionOf(run, mmdit::embeddedNumber(run, 0, embedder_.precision()));
  }
  return [this, pass](RunContext& stepRun, const PassInput& input) {
    const Tensor output = forward(stepRun, *pass, input);
    return output.defined() ? byEntry(output, pass->context.text.size(0)) : std::vector<Tensor>();
  };
}

}  // namespace gesso::qwen_image
