#include "engine/families/z_image/z_image_denoiser.h"

#include <algorithm>

#include "engine/families/z_image/describe/family.h"
#include "engine/models/mmdit/rotary_axes.h"
#include "engine/ops/arithmetic.h"

namespace gesso::z_image {
namespace {

using mmdit::patchesAlong;

constexpr auto order = mmdit::PatchOrder::ByCell;
constexpr std::int64_t timeFrequencies = 256;

// At least one, so that a file without any is refused by the tensor that it lacks.
std::vector<Block> blocksIn(const WeightSource& source, const char* stack,
                            const Block::Sizes& sizes) {
  std::vector<Block> blocks;
  for (std::int64_t i = 0; i == 0 || i < source.count(stack); ++i)
    blocks.emplace_back(source / stack / i, sizes);
  return blocks;
}

// `x` is the tokens of the whole sequence from `firstToken` on.
Tensor through(RunContext& run, std::span<const Block> blocks, Tensor x, mmdit::BlockInputs inputs,
               std::int64_t firstToken) {
  inputs.rotation = inputs.rotationOf(firstToken, x.size(1));
  for (const Block& block : blocks) x = block.forward(run, x, inputs);
  return x;
}

// `residual`, if it is defined, is for the picture's patches, which start at `firstToken`.
void addControl(Tensor& tokens, const Tensor& residual, std::int64_t firstToken) {
  if (!residual.defined()) return;
  mmdit::BlockResiduals one;
  one.add(0, ops::repeat(residual, 0, tokens.size(0) / residual.size(0)));
  one.apply(0, tokens, firstToken);
}

}  // namespace

ZImageDenoiser::Config::Config(const WeightSource& source)
    : precision(source.precision()),
      width(source.size("x_embedder.weight", 0)),
      headWidth(source.size("layers.0.attention.k_norm.weight", 0)),
      timeWidth(source.size("t_embedder.mlp.2.weight", 0)),
      rotaryAxes{headWidth / 4, headWidth / 8 * 3, headWidth / 8 * 3} {
  const ModelConfig file = ModelConfig::ofNetwork(source.file().header());
  epsilon = file.positiveReal("norm_eps", epsilon);
  timeScale = file.positiveReal("t_scale", timeScale);
  rotaryBase = file.positiveReal("rope_theta", rotaryBase);
  rotaryAxes = mmdit::rotaryAxesOf(source, file, "axes_dims", rotaryAxes, headWidth);
}

ZImageDenoiser::ZImageDenoiser(const WeightSource& source)
    : config_(source),
      textInput_(source.scope(),
                 Embedder::Names{"cap_embedder.0", "cap_embedder.1", "cap_pad_token"}, width(),
                 config_.epsilon),
      imageInput_(source.scope(), Embedder::Names{nullptr, "x_embedder", "x_pad_token"}, width(),
                  config_.epsilon),
      time_(source / "t_embedder.mlp", Perceptron::Names{"0", "2"}, config_.timeWidth,
            Activation::Silu, timeFrequencies),
      textRefiners_(blocksIn(source, "context_refiner", {width(), 0, config_.epsilon})),
      imageRefiners_(
          blocksIn(source, "noise_refiner", {width(), config_.timeWidth, config_.epsilon})),
      layers_(blocksIn(source, "layers", {width(), config_.timeWidth, config_.epsilon})),
      last_(source / "final_layer", width(), config_.timeWidth, 4 * latentChannels()),
      weights_(source.group()) {}

// The picture's place in the rotary embedding follows the text's padded length, so a mask could not
// make up for a difference in that.
bool ZImageDenoiser::canShareAPass(const std::vector<PassSetup::Entry>& entries) const {
  return std::ranges::all_of(entries, [&](const PassSetup::Entry& entry) {
    return paddedLength(entry.prompt.hidden.size(1)) ==
           paddedLength(entries.front().prompt.hidden.size(1));
  });
}

// The text counts from 1 along the first axis, and the whole picture has the next place on it. The
// picture's padding is not turned.
ops::Rotation ZImageDenoiser::rotationFor(RunContext& run, std::int64_t textTokens,
                                          const Window& window) const {
  const std::int64_t columns = patchesAlong(window.width);
  const std::int64_t patches = patchesAlong(window.height) * columns;
  const auto positionOf = [&](std::int64_t token) {
    const std::int64_t patch = token - textTokens;
    if (patch < 0) return TokenPosition{token + 1, 0, 0};
    if (patch >= patches) return TokenPosition{};
    return TokenPosition{textTokens + 1, patch / columns, patch % columns};
  };
  return rotationAlong(run, textTokens + paddedLength(patches), config_.rotaryAxes,
                       config_.rotaryBase, positionOf);
}

ZImageDenoiser::Context ZImageDenoiser::contextFor(RunContext& run, const PassSetup& setup) const {
  std::vector<Tensor> texts;
  for (const PassSetup::Entry& entry : setup.entries) {
    requireWidth(entry.prompt.hidden, textInput_.layer().inputs(), familyName);
    texts.push_back(textInput_.forward(run, run.place(entry.prompt.hidden, config_.precision)));
  }
  const mmdit::BlockInputs inputs{
      .heads = width() / config_.headWidth,
      .rotation = rotationFor(run, texts.front().size(1), setup.window)};
  Context context{through(run, textRefiners_, ops::concat(texts, 0), inputs, 0), inputs};
  for (const auto& patch : setup.model.sitePatches.all()) {
    if (const auto* control = dynamic_cast<const FunControl::Applied*>(patch.get()))
      context.hints.push_back({control, control->hintTokens(run, setup, config_.precision)});
  }
  return context;
}

// Its time runs from 0 at pure noise to 1 at the picture.
Tensor ZImageDenoiser::timeAt(RunContext& run, const PassInput& input) const {
  const Tensor waves = ops::timestepEmbedding(
      ops::complement(input.sigmaOnDevice) * config_.timeScale, timeFrequencies);
  return ops::reshape(time_.forward(run, run.place(waves, config_.precision)), {1, 1, -1});
}

Tensor ZImageDenoiser::refine(RunContext& run, Tensor x, const mmdit::BlockInputs& inputs,
                              std::int64_t firstToken,
                              std::vector<FunControl::Stream>& controls) const {
  for (FunControl::Stream& control : controls) control.startRefiners(run, x);
  for (std::size_t i = 0; i < imageRefiners_.size(); ++i) {
    x = through(run, {&imageRefiners_[i], 1}, std::move(x), inputs, firstToken);
    for (FunControl::Stream& control : controls) addControl(x, control.afterRefiner(run, i), 0);
  }
  return x;
}

Tensor ZImageDenoiser::forward(RunContext& run, mmdit::Trunk& trunk, const Context& context,
                               const PassInput& input, std::span<const Hint> hints) const {
  const std::int64_t textTokens = context.text.size(1);
  mmdit::BlockInputs inputs = context.inputs;
  inputs.condition = timeAt(run, input);

  Tensor x = mmdit::toPatches(run.place(input.x, config_.precision), order);
  const std::int64_t patches = x.size(1);
  std::vector<FunControl::Stream> controls;
  controls.reserve(hints.size());
  for (const auto& [control, tokens] : hints) {
    mmdit::BlockInputs own = inputs;
    own.rotation = inputs.rotationOf(textTokens, patches);
    controls.emplace_back(*control, forPictures(tokens, input, 1), std::move(own));
  }
  // The refiners do not see the text, so every entry shares their work.
  x = refine(run, imageInput_.forward(run, x), inputs, textTokens, controls);
  x = ops::repeat(x, 0, context.text.size(0));

  const auto range = [&](RunContext& own, mmdit::Streams streams, const mmdit::BlockInputs& shared,
                         std::size_t first, std::size_t end) {
    if (first == 0) {
      for (FunControl::Stream& control : controls)
        control.startLayers(own, ops::slice(streams.image, 0, 0, input.x.size(0)));
    }
    Tensor all = ops::concat(std::exchange(streams.text, {}), std::exchange(streams.image, {}), 1);
    for (std::size_t i = first; i < end; ++i) {
      all = through(own, {&layers_[i], 1}, std::move(all), shared, 0);
      for (FunControl::Stream& control : controls)
        addControl(all, control.afterLayer(own, i, layers_.size()), textTokens);
    }
    return mmdit::Streams{ops::slice(all, 1, 0, textTokens),
                          ops::slice(all, 1, textTokens, all.size(1) - textTokens)};
  };
  x = trunk.forward(run, input, {forEachPicture(context.text, input.x.size(0)), std::move(x)},
                    inputs, range);

  x = last_.forward(run, ops::slice(x, 1, 0, patches), inputs.condition);
  const std::int64_t columns = input.x.size(3);
  // It predicts the way from the noise to the picture, and the samplers take the opposite.
  return mmdit::fromPatches(x, patchesAlong(columns), input.x.size(2), columns, order) * -1.0;
}

Pass ZImageDenoiser::prepare(RunContext& run, const PassSetup& setup) const {
  // Its ControlNets are model patches, so this refuses any on a prompt.
  mmdit::prepareControls(run, setup, familyName,
                         [](RunContext&, const Control&) { return mmdit::ControlPass(); });
  return [this, trunk = std::make_shared<mmdit::Trunk>(blocks()), context = contextFor(run, setup),
          &schedule = setup.model.schedule](RunContext& stepRun, const PassInput& input) {
    std::vector<Hint> hints = context.hints;
    std::erase_if(hints, [&](const Hint& hint) {
      return !schedule.isWithin(input.sigma, *hint.control->range());
    });
    return byEntry(forward(stepRun, *trunk, context, input, hints), context.text.size(0));
  };
}

}  // namespace gesso::z_image
