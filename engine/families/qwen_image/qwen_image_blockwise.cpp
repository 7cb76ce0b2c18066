#include "engine/families/qwen_image/qwen_image_blockwise.h"

#include "engine/families/qwen_image/qwen_image_denoiser.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/interpolation.h"

namespace gesso::qwen_image {

class BlockwiseControl::Applied final : public SitePatch {
 public:
  Applied(std::shared_ptr<const BlockwiseControl> network, PatchHints hints)
      : SitePatch(hints.node, {{Site::Kind::BlockOutput, Site::Section::Trunk}}, hints.range),
        network_(std::move(network)),
        hints_(std::move(hints)) {}

  bool canBeReplayed() const override { return true; }

  void attachToPass(RunContext& run, const PassSetup& setup, SiteHooks& hooks) const override {
    hooks.blockOutput = [this, hint = hintTokens(run, setup)](RunContext& stepRun,
                                                              const PassInput& input,
                                                              const BlockOutput& output) {
      // References follow the picture's tokens, and are left as they are.
      Tensor& all = output.image;
      const std::int64_t count = std::min(all.size(1), hint.size(1) - output.firstImageToken);
      if (count <= 0) return;
      Tensor own = ops::slice(all, 1, 0, count);
      const Tensor beside = forPictures(ops::slice(hint, 1, output.firstImageToken, count), input,
                                        all.size(0) / input.x.size(0));
      own = ops::addScaled(own, network_->layers_[output.site.index].forward(stepRun, own, beside),
                           hints_.strength);
      all = count == all.size(1)
                ? own
                : ops::concat(own, ops::slice(all, 1, count, all.size(1) - count), 1);
    };
  }

 private:
  Tensor hintTokens(RunContext& run, const PassSetup& setup) const {
    Tensor hint = hints_.latentOf(run, hints_.fitted(run, hints_.picture, setup), setup);
    if (network_->reads() == Reads::Mask) {
      const Tensor mask = hints_.keptMask.defined()
                              ? ops::interpolate(hints_.keptMask, hint.size(2), hint.size(3),
                                                 ops::Interpolation::Bilinear)
                              : ops::zeros({1, 1, hint.size(2), hint.size(3)}) + 1.0;
      hint = ops::concat(hint, ops::cycle(mask, 0, hint.size(0)), 1);
    }
    return network_->hintInput_.forward(
        run, run.place(mmdit::toPatches(hint, patchOrder), network_->precision_));
  }

  std::shared_ptr<const BlockwiseControl> network_;
  PatchHints hints_;
};

BlockwiseControl::Layer::Layer(const WeightSource& source, std::int64_t width)
    : imageNorm_(source / "x_rms", width),
      hintNorm_(source / "y_rms", width),
      perceptron_(source, {"input_proj", "output_proj"}, width, Activation::Gelu, width) {}

Tensor BlockwiseControl::Layer::forward(const Lease& lease, const Tensor& x,
                                        const Tensor& hint) const {
  const Tensor image = imageNorm_.forward(lease, x);
  return perceptron_.forward(lease, image + hintNorm_.forward(lease, hint));
}

BlockwiseControl::BlockwiseControl(const WeightSource& source)
    : precision_(source.precision()),
      width_(source.size("img_in.weight", 0)),
      hintChannels_(source.size("img_in.weight", 1) / 4),
      hintInput_(source / "img_in", 4 * hintChannels_, width_) {
  const std::int64_t count = source.count("controlnet_blocks");
  layers_.reserve(count);
  for (std::int64_t i = 0; i < count; ++i)
    layers_.emplace_back(source / "controlnet_blocks" / i, width_);
  weights_ = source.group();
}

bool BlockwiseControl::fits(const Denoiser& denoiser) const {
  const auto* model = dynamic_cast<const QwenImageDenoiser*>(&denoiser);
  return model != nullptr && model->width() == width_ && model->blocks() == layers_.size() &&
         !model->embedder().isLayered() &&
         model->embedder().latentChannels() == hintChannels_ / 2 * 2;
}

std::shared_ptr<const SitePatch> BlockwiseControl::following(const Denoiser& /*denoiser*/,
                                                             PatchHints hints) const {
  return std::make_shared<const Applied>(shared_from_this(), std::move(hints));
}

}  // namespace gesso::qwen_image
