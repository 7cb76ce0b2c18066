#include "engine/families/z_image/z_image_control.h"

#include <cmath>

#include "engine/families/z_image/z_image_denoiser.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/dry_run.h"
#include "engine/ops/interpolation.h"
#include "engine/ops/resample.h"

namespace gesso::z_image {
namespace {

constexpr const char* hintLayerName = "control_all_x_embedder.2-1";

// A layer that starts as zeros, and that training never reached.
bool isBlank(const WeightSource& source, const std::string& bias) {
  if (!source.has(bias)) return false;
  const DryRun::Pause real;
  return ops::standardDeviation(source.file().values(bias)) == 0;
}

}  // namespace

FunControl::Stack::Stack(const WeightSource& source, const char* name, const Block::Sizes& sizes) {
  const WeightSource stack = source / name;
  if (stack.has("0.before_proj")) entry.emplace(stack / "0.before_proj", sizes.width, sizes.width);
  for (std::int64_t i = 0; i == 0 || i < source.count(name); ++i) {
    blocks.emplace_back(stack / i, sizes);
    if (entry) outputs.emplace_back(stack / i / "after_proj", sizes.width, sizes.width);
  }
}

FunControl::FunControl(const HeaderPtr& file, Precision precision)
    : FunControl(WeightSource(std::make_shared<const WeightFile>(file), "", precision).compact(),
                 file) {}

FunControl::FunControl(const WeightSource& source, HeaderPtr file)
    : file_(std::move(file)),
      sizes_{(source / hintLayerName).size("weight", 0),
             source.size("control_layers.0.adaLN_modulation.0.weight", 1), 1e-5},
      hintChannels_((source / hintLayerName).size("weight", 1) / 4),
      hintInput_(source / hintLayerName, 4 * hintChannels_, sizes_.width),
      refiners_(source, "control_noise_refiner", sizes_),
      layers_(source, "control_layers", sizes_),
      refinesWithLayers_(isBlank(source, "control_noise_refiner.0.after_proj.bias")),
      weights_(source.group()) {
  if (!layers_.entry) throw source.error("`control_layers.0.before_proj` is missing");
}

std::size_t FunControl::spacingIn(std::size_t blocks) const {
  return std::llrint(static_cast<double>(blocks) / static_cast<double>(layers_.blocks.size()));
}

bool FunControl::fits(const Denoiser& denoiser) const {
  const auto* model = dynamic_cast<const ZImageDenoiser*>(&denoiser);
  if (model == nullptr) return false;
  const std::int64_t channels = model->latentChannels();
  return model->width() == sizes_.width && model->timeWidth() == sizes_.timeWidth &&
         model->blocks() >= layers_.blocks.size() &&
         (hintChannels_ == channels || hintChannels_ == 2 * channels + 1);
}

// Its blocks work on the model's own tokens, whose precision differs between versions.
std::shared_ptr<const SitePatch> FunControl::following(const Denoiser& denoiser,
                                                       PatchHints hints) const {
  const Precision precision = denoiser.weights().front()->precision;
  return std::make_shared<const Applied>(std::make_shared<const FunControl>(file_, precision),
                                         std::move(hints));
}

// Grey stands for a picture that is not given, and for the part that is to be repainted.
Tensor FunControl::Applied::hintLatent(RunContext& run, const PassSetup& setup) const {
  const std::int64_t scale = hints_.vae->scales().pixelsPerCell;
  const std::int64_t height = setup.window.height;
  const std::int64_t width = setup.window.width;
  const auto pixelsOf = [&](const Tensor& pictures) {
    return pictures.defined() ? hints_.fitted(run, pictures, setup)
                              : ops::zeros({1, height * scale, width * scale, 3}) + 0.5;
  };
  Tensor hint = hints_.latentOf(run, pixelsOf(hints_.picture), setup);
  if (network_->reads() == Reads::Picture) return hint;

  Tensor kept = pixelsOf(hints_.inpaintPicture);
  Tensor mask = ops::zeros({1, 1, height, width});
  if (hints_.keptMask.defined()) {
    mask =
        ops::slice(hints_.keptMask, 0, 0, std::min(hints_.keptMask.size(0), setup.start.size(0)));
    mask = ops::cropToProportions(mask, height, width);
    const Tensor byPixel = ops::toChannelsLast(ops::round(
        ops::interpolate(mask, height * scale, width * scale, ops::Interpolation::Bilinear)));
    const std::int64_t count = std::max(kept.size(0), mask.size(0));
    kept = (ops::cycle(kept, 0, count) + -0.5) * ops::cycle(byPixel, 0, count) + 0.5;
    mask = ops::toChannelsFirst(ops::resizeNearest(ops::toChannelsLast(mask), height, width));
  }
  std::vector parts{hint, mask, hints_.latentOf(run, kept, setup)};
  for (Tensor& part : parts) part = ops::cycle(part, 0, std::max(hint.size(0), kept.size(0)));
  return ops::concat(parts, 1);
}

Tensor FunControl::Applied::hintTokens(RunContext& run, const PassSetup& setup,
                                       Precision precision) const {
  const Tensor patches = mmdit::toPatches(hintLatent(run, setup), mmdit::PatchOrder::ByCell);
  return network_->hintInput_.forward(run, run.place(patches, precision));
}

const FunControl::Stack& FunControl::Stream::refiningStack() const {
  return network_.refinesWithLayers_ ? network_.layers_ : network_.refiners_;
}

void FunControl::Stream::enter(RunContext& run, const Stack& stack, const Tensor& image) {
  if (stack.entry)
    tokens_ = stack.entry->forward(run, tokens_) + ops::slice(image, 1, 0, tokens_.size(1));
}

Tensor FunControl::Stream::advance(RunContext& run, const Stack& stack, std::size_t index) {
  if (index >= stack.blocks.size()) return {};
  tokens_ = stack.blocks[index].forward(run, tokens_, inputs_);
  if (stack.outputs.empty()) return {};
  return stack.outputs[index].forward(run, tokens_) * strength_;
}

void FunControl::Stream::startRefiners(RunContext& run, const Tensor& image) {
  enter(run, refiningStack(), image);
}

Tensor FunControl::Stream::afterRefiner(RunContext& run, std::size_t index) {
  refined_ = index + 1;
  return advance(run, refiningStack(), index);
}

void FunControl::Stream::startLayers(RunContext& run, const Tensor& image) {
  const std::vector<Block>& blocks = refiningStack().blocks;
  for (; refined_ < blocks.size(); ++refined_)
    tokens_ = blocks[refined_].forward(run, tokens_, inputs_);
  enter(run, network_.layers_, image);
}

Tensor FunControl::Stream::afterLayer(RunContext& run, std::size_t index, std::size_t layers) {
  const std::size_t spacing = network_.spacingIn(layers);
  return index % spacing == 0 ? advance(run, network_.layers_, index / spacing) : Tensor();
}

}  // namespace gesso::z_image
