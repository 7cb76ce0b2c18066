#include "engine/families/flux/flux_denoiser.h"

#include "engine/families/flux/flux_control.h"
#include "engine/families/flux/style_reference.h"
#include "engine/models/mmdit/references.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/convolutional.h"

namespace gesso::flux {
namespace {

using mmdit::patchesAlong;
using mmdit::PatchGrid;

constexpr auto order = mmdit::PatchOrder::ByChannel;

// What Canny, Depth and Fill see beside the latent: a picture, and for Fill its mask by the pixel.
Tensor sourceOf(const PassSetup& setup, const Prompt& prompt, std::int64_t channels) {
  const Tensor& start = setup.start;
  if (prompt.sourceLatent.defined()) requireOwnLatent(prompt.sourceLatent, setup);
  Tensor source =
      setup.model.format.scaled(prompt.sourceLatent.defined() ? fittedTo(prompt.sourceLatent, start)
                                                              : ops::zeros(start.shape()));
  if (channels == start.size(1)) return inWindow(source, setup.window);
  const std::int64_t pixelsPerCell = setup.model.format.scales.pixelsPerCell;
  if (channels != start.size(1) + pixelsPerCell * pixelsPerCell)
    throw badInput(
        "This FLUX model takes {} channels beside the latent, which Gesso cannot supply. Choose "
        "another model.",
        channels);

  Tensor mask = prompt.sourceMask.defined() ? prompt.sourceMask : setup.repaintMask;
  if (!mask.defined()) mask = ops::zeros({1, 1, start.size(2), start.size(3)}) + 1.0;
  mask = ops::pixelsToChannels(ops::toChannelsLast(fittedTo(mask, start, pixelsPerCell)),
                               pixelsPerCell);
  return inWindow(ops::concat(source, ops::toChannelsFirst(mask), 1), setup.window);
}

// The picture's own, and then those of Kontext's references.
std::vector<PatchGrid> gridsOf(const PassSetup& setup) {
  using enum ReferenceMethod;
  const Prompt& prompt = setup.entries.front().prompt;
  const PatchGrid own{patchesAlong(setup.window.height), patchesAlong(setup.window.width)};
  std::vector grids = mmdit::referenceGrids(
      prompt.references, mmdit::referenceMethodOf(prompt, "FLUX.1", {Offset, Index, Uxo}), own);
  grids.insert(grids.begin(), own);
  return grids;
}

Tensor patchesOf(const Tensor& latent) { return mmdit::toPatches(latent, order); }

}  // namespace

Pass FluxDenoiser::prepare(RunContext& run, const PassSetup& setup) const {
  const std::int64_t sourceChannels = network_.inputs(run) / 4 - latentChannels();
  std::vector<Tensor> sources;
  std::vector<Tensor> references;
  for (const PassSetup::Entry& entry : setup.entries) {
    if (sourceChannels == 0 && entry.prompt.sourceLatent.defined() &&
        !entry.prompt.sourceMask.defined())
      throw unreadPictureToEdit();
    if (sourceChannels != 0)
      sources.push_back(
          run.place(sourceOf(setup, entry.prompt, sourceChannels), network_.precision()));
    if (entry.prompt.references.empty()) continue;
    if (sourceChannels != 0)
      throw badInput(
          "FLUX.1 Fill, Canny and Depth take no reference latent. Use Kontext, or remove "
          "ReferenceLatent.");
    references.push_back(
        run.place(mmdit::referenceTokens(setup, entry.prompt, patchesOf), network_.precision()));
  }
  const mmdit::ControlPass controls =
      mmdit::prepareControls(run, setup, "FLUX", [&](RunContext& own, const Control& control) {
        const auto* network = dynamic_cast<const FluxControl*>(control.model->network.get());
        return network != nullptr ? network->prepare(own, control, setup, network_) : nullptr;
      });
  Tensor style = StyleReference::tokensIn(setup.model.sitePatches);
  if (style.defined()) style = run.place(style, network_.precision());

  return [this, controls, sources, references,
          trunk = std::make_shared<mmdit::Trunk>(network_.blocks(), setup),
          context = network_.prepare(run, setup, gridsOf(setup), style)](RunContext& stepRun,
                                                                         const PassInput& input) {
    const std::int64_t entries = context.text.size(0);
    mmdit::BlockResiduals residuals;
    controls(stepRun, input, residuals);

    Tensor x = ops::repeat(stepRun.place(input.x, network_.precision()), 0, entries);
    if (!sources.empty()) x = ops::concat(x, picturesOf(sources, input), 1);
    x = mmdit::toPatches(x, order);
    const std::int64_t ownTokens = x.size(1);
    if (!references.empty()) x = ops::concat(x, picturesOf(references, input), 1);
    x = network_.embed(stepRun, x);
    const Tensor condition = network_.conditionAt(stepRun, context, input);
    x = network_.forward(stepRun, *trunk, input, std::move(x), context, condition,
                         [&](std::size_t block, Tensor& tokens, std::int64_t firstToken) {
                           residuals.apply(block, tokens, firstToken);
                         });
    if (!x.defined()) return std::vector<Tensor>();
    x = last_.forward(stepRun, ops::slice(x, 1, 0, ownTokens), condition);
    const std::int64_t width = input.x.size(3);
    return byEntry(mmdit::fromPatches(x, patchesAlong(width), input.x.size(2), width, order),
                   entries);
  };
}

}  // namespace gesso::flux
