#include "engine/families/qwen_image/qwen_image_control.h"

#include <cmath>

#include "engine/ops/arithmetic.h"
#include "engine/ops/interpolation.h"

namespace gesso::qwen_image {
namespace {

// The embedded latent with the hint's tokens added, beside the text.
mmdit::Streams hintedStreams(RunContext& run, const Embedder& embedder, const Context& context,
                             const Tensor& hint, const PassInput& input) {
  const Tensor patches = mmdit::toPatches(run.place(input.x, embedder.precision()), patchOrder);
  const Tensor image = embedder.tokensOf(run, patches) + forPictures(hint, input, 1);
  return {forEachPicture(context.text, input.x.size(0)),
          ops::repeat(image, 0, context.text.size(0))};
}

mmdit::BlockInputs inputsAt(RunContext& run, const Embedder& embedder, const Context& context,
                            const PassInput& input) {
  return context.inputsFor(
      embedder.conditionOf(run, mmdit::embeddedTime(run, input, embedder.precision())),
      input.x.size(0));
}

}  // namespace

InstantXControlNet::InstantXControlNet(const WeightSource& source)
    : embedder_(source),
      hintChannels_(source.size("controlnet_x_embedder.weight", 1) / 4),
      hintInput_(source / "controlnet_x_embedder", 4 * hintChannels_, embedder_.width()),
      blocks_(blocksIn(source, "transformer_blocks", embedder_.width())) {
  const std::int64_t extra = hintChannels_ - embedder_.latentChannels();
  if (extra != 0 && extra != 1)
    throw source.error(formatted("its hint has {} channels", hintChannels_));
  outputs_.reserve(blocks_.size());
  for (std::int64_t i = 0; i < std::ssize(blocks_); ++i)
    outputs_.emplace_back(source / "controlnet_blocks" / i, embedder_.width(), embedder_.width());
  weights_ = source.group();
}

Tensor InstantXControlNet::hintPatches(RunContext& run, const Control& control,
                                       const PassSetup& setup) const {
  if (inpaints() && !control.keptMask.defined()) {
    throw badInput(
        "The control {} inpaints, and needs a mask. Apply it with "
        "ControlNetInpaintingAliMamaApply.",
        weights_.front()->file->header().path.filename().string());
  }
  Tensor hint = setup.model.format.scaled(mmdit::hintLatent(run, control, setup));
  if (inpaints()) {
    const auto [top, left, height, width] = setup.window;
    const Tensor mask = ops::interpolate(ops::cropToProportions(control.keptMask, height, width),
                                         height, width, ops::Interpolation::NearestExact);
    hint = ops::concat(hint, ops::cycle(mask, 0, hint.size(0)), 1);
  }
  return run.place(mmdit::toPatches(hint, patchOrder), embedder_.precision());
}

mmdit::ControlPass InstantXControlNet::prepare(RunContext& run, const Control& control,
                                               const PassSetup& setup,
                                               const QwenImageDenoiser& steered) const {
  if (embedder_.width() != steered.width() || embedder_.latentChannels() != setup.start.size(1))
    return {};
  return [this, hint = hintInput_.forward(run, hintPatches(run, control, setup)),
          context = embedder_.prepare(run, setup, {gridOf(setup.window)}),
          strength = control.strength, targets = steered.blocks()](
             RunContext& stepRun, const PassInput& input, mmdit::BlockResiduals& residuals) {
    const mmdit::BlockInputs inputs = inputsAt(stepRun, embedder_, context, input);
    mmdit::Streams streams = hintedStreams(stepRun, embedder_, context, hint, input);
    const std::size_t each = (targets + blocks_.size() - 1) / blocks_.size();
    for (std::size_t i = 0; i * each < targets; ++i) {
      blocks_[i].forward(stepRun, streams, inputs);
      const Tensor residual = outputs_[i].forward(stepRun, streams.image) * strength;
      for (std::size_t target = i * each; target < std::min((i + 1) * each, targets); ++target)
        residuals.add(target, residual);
    }
  };
}

FunControlNet::FunControlNet(const WeightSource& source)
    : width_(source.size("control_img_in.weight", 0)),
      hintChannels_(source.size("control_img_in.weight", 1) / 4),
      hintInput_(source / "control_img_in", 4 * hintChannels_, width_),
      entry_(source / "control_blocks.0.before_proj", width_, width_),
      blocks_(blocksIn(source, "control_blocks", width_)) {
  outputs_.reserve(blocks_.size());
  for (std::int64_t i = 0; i < std::ssize(blocks_); ++i)
    outputs_.emplace_back(source / "control_blocks" / i / "after_proj", width_, width_);
  weights_ = source.group();
}

mmdit::ControlPass FunControlNet::prepare(RunContext& run, const Control& control,
                                          const PassSetup& setup,
                                          const QwenImageDenoiser& steered) const {
  const std::size_t spacing = steered.blocks() / blocks_.size();
  if (width_ != steered.width() || spacing == 0 || hintChannels_ < setup.start.size(1)) return {};
  const Embedder& embedder = steered.embedder();
  const mmdit::PatchGrid grid = gridOf(setup.window);

  // Zeros fill the channels of the mask and the picture to inpaint, and the rest of an odd side.
  const Tensor latent = setup.model.format.scaled(mmdit::hintLatent(run, control, setup));
  ops::Assembly filled({latent.size(0), hintChannels_, 2 * grid.rows, 2 * grid.columns});
  filled.add(latent, {});
  Tensor hint = run.place(mmdit::toPatches(filled.whole(), patchOrder), embedder.precision());
  hint = entry_.forward(run, hintInput_.forward(run, hint));

  // The model's own layers are read with its LoRAs. ComfyUI takes the root of the strength.
  RunContext asModel = run.with(setup.model.patches);
  return
      [this, &embedder, &model = setup.model, hint, spacing,
       context = embedder.prepare(asModel, setup, {grid}), strength = std::sqrt(control.strength)](
          RunContext& stepRun, const PassInput& input, mmdit::BlockResiduals& residuals) {
        RunContext stepAsModel = stepRun.with(model.patches);
        const mmdit::BlockInputs inputs = inputsAt(stepAsModel, embedder, context, input);
        mmdit::Streams streams = hintedStreams(stepAsModel, embedder, context, hint, input);
        for (std::size_t i = 0; i < blocks_.size(); ++i) {
          blocks_[i].forward(stepRun, streams, inputs);
          residuals.add(i * spacing, outputs_[i].forward(stepRun, streams.image) * strength);
        }
      };
}

}  // namespace gesso::qwen_image
