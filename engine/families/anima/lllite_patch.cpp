#include "engine/families/anima/lllite_patch.h"

#include <algorithm>

#include "engine/models/layers/pass_inputs.h"
#include "engine/models/mmdit/patches.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/interpolation.h"

namespace gesso::anima {

void LllitePatch::requireSitesOf(const Denoiser& denoiser) const {
  SitePatch::requireSitesOf(denoiser);
  std::vector<Site> blocks = denoiser.sites();
  std::erase_if(blocks, [](const Site& site) { return site.kind != Site::Kind::LayerInput; });
  if (blocks.front().width == network_->width() && blocks.size() >= network_->leastBlocks()) return;
  throw badInput(
      "{} was made for {} blocks that are {} wide, and this model has {} that are {} wide. Choose "
      "an LLLite that was made for it.",
      network_->fileName(), network_->leastBlocks(), network_->width(), blocks.size(),
      blocks.front().width);
}

Tensor LllitePatch::featuresFor(RunContext& run, const PassSetup& setup) const {
  constexpr std::int64_t pixelsPerToken = 16;
  const std::int64_t rows = mmdit::patchesAlong(setup.window.height);
  const std::int64_t columns = mmdit::patchesAlong(setup.window.width);
  const std::int64_t height = rows * pixelsPerToken;
  const std::int64_t width = columns * pixelsPerToken;
  const auto fitted = [&](const Tensor& planes, ops::Interpolation method) {
    return ops::interpolate(ops::cropToProportions(planes, height, width), height, width, method);
  };
  const auto itemOf = [](const Tensor& batch, std::int64_t index) {
    return ops::slice(batch, 0, index % batch.size(0), 1);
  };
  const auto maskOf = [&](std::int64_t index) {
    if (!network_->readsMask()) return Tensor();
    if (!hint_.masks.defined()) return ops::zeros({1, 1, height, width});
    const Tensor mask = itemOf(hint_.masks, index);
    return fitted(ops::reshape(mask, {1, 1, mask.size(1), mask.size(2)}),
                  ops::Interpolation::NearestExact);
  };

  const std::int64_t masks =
      network_->readsMask() && hint_.masks.defined() ? hint_.masks.size(0) : 1;
  const std::int64_t count = std::min(std::max(hint_.pictures.size(0), masks), setup.start.size(0));
  ops::Assembly features({count, rows * columns, network_->features()});
  // One at a time, since the first layer works at the picture's full size.
  run.repeat(count, [&](std::int64_t index) {
    const Tensor picture =
        fitted(ops::toChannelsFirst(itemOf(hint_.pictures, index)), ops::Interpolation::Bicubic);
    features.add(network_->encode(run, ops::clamp(picture, 0, 1), maskOf(index)), {index});
  });
  return features.whole();
}

void LllitePatch::attachToPass(RunContext& run, const PassSetup& setup, SiteHooks& hooks) const {
  hooks.layerInput = [this, features = featuresFor(run, setup),
                      entries = std::ssize(setup.entries)](
                         const Lease& block, const PassInput& input, const LayerInput& layer) {
    if (!network_->changes(layer)) return layer.tokens;
    const Tensor own = forPictures(ops::slice(features, 1, layer.firstToken, layer.tokens.size(1)),
                                   input, entries);
    return ops::addScaled(layer.tokens, network_->changeOf(block, layer, own), strength_);
  };
}

}  // namespace gesso::anima
