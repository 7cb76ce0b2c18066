#include "engine/families/krea2/krea2_denoiser.h"

#include "engine/families/krea2/describe/family.h"
#include "engine/models/mmdit/references.h"
#include "engine/models/mmdit/rotary_axes.h"
#include "engine/ops/arithmetic.h"

namespace gesso::krea2 {
namespace {

using mmdit::patchesAlong;

constexpr auto order = mmdit::PatchOrder::ByChannel;
constexpr std::int64_t timeFrequencies = 256;

Tensor patchesOf(const Tensor& latent) { return mmdit::toPatches(latent, order); }

// The model itself was trained without references. LoRAs teach it to read them, each in its own
// way.
ReferenceMethod methodOf(const Prompt& prompt) {
  if (!prompt.references.empty() && prompt.attachments.find<ReferenceMethod>() == nullptr) {
    throw badInput(
        "{} reads reference latents only by the method that its LoRA was trained with. Choose that "
        "with FluxKontextMultiReferenceLatentMethod, or give it no latent: remove ReferenceLatent, "
        "or disconnect the `vae` of the node that encodes the prompt.",
        familyName);
  }
  return mmdit::referenceMethodOf(prompt, familyName,
                                  {ReferenceMethod::Index, ReferenceMethod::IndexTimestepZero});
}

}  // namespace

Krea2Denoiser::Config::Config(const WeightSource& source)
    : precision(source.precision()),
      width(source.size("first.weight", 0)),
      patchWidth(source.size("first.weight", 1)),
      headWidth(source.size("blocks.0.attn.qknorm.qnorm.scale", 0)) {
  const ModelConfig file = ModelConfig::ofNetwork(source.file().header());
  epsilon = file.positiveReal("norm_eps", epsilon);
  rotaryBase = file.positiveReal("rope_theta", rotaryBase);
  const std::int64_t side = headWidth / 16 * 6;
  rotaryAxes = mmdit::rotaryAxesOf(source, file, "axes_dims_rope",
                                   {headWidth - 2 * side, side, side}, headWidth);
}

Krea2Denoiser::Krea2Denoiser(const WeightSource& source)
    : config_(source),
      fusion_(source / "txtfusion", config_.epsilon),
      textInput_(source / "txtmlp", fusion_.width(), width(), config_.epsilon),
      time_(source / "tmlp", Perceptron::Names{"0", "2"}, width(), Activation::TanhGelu,
            timeFrequencies),
      modulator_(source / "tproj.1", width(), 6 * width()),
      imageInput_(source / "first", config_.patchWidth, width()),
      blocks_(blocksIn<Block>(source, "blocks", width(), config_.epsilon)),
      last_(source / "last", width(), config_.patchWidth, config_.epsilon),
      weights_(source.group()) {}

Krea2Denoiser::Time Krea2Denoiser::timeOf(RunContext& run, const Tensor& waves) const {
  const Tensor embedding = ops::reshape(time_.forward(run, waves), {1, 1, -1});
  return {embedding, modulator_.forward(run, ops::activate(embedding, Activation::TanhGelu))};
}

Krea2Denoiser::Context Krea2Denoiser::contextFor(RunContext& run, const PassSetup& setup) const {
  const Prompt& first = setup.entries.front().prompt;
  const ReferenceMethod method = methodOf(first);
  Context context;
  std::vector<Tensor> texts;
  for (const PassSetup::Entry& entry : setup.entries) {
    const Prompt& prompt = entry.prompt;
    requireWidth(prompt.hidden, fusion_.inputs(), familyName);
    texts.push_back(
        textInput_.forward(run, fusion_.forward(run, run.place(prompt.hidden, config_.precision))));
    if (prompt.references.empty()) continue;
    context.references.push_back(
        run.place(mmdit::referenceTokens(setup, prompt, patchesOf), config_.precision));
  }
  context.text = ops::concat(texts, 0);
  if (method == ReferenceMethod::IndexTimestepZero)
    context.referenceTime =
        timeOf(run, mmdit::embeddedNumber(run, 0, config_.precision)).modulation;

  const mmdit::PatchGrid own{patchesAlong(setup.window.height), patchesAlong(setup.window.width)};
  std::vector<mmdit::PatchGrid> grids = mmdit::referenceGrids(first.references, method, own);
  grids.insert(grids.begin(), own);
  context.inputs = {.heads = width() / config_.headWidth,
                    .rotation = mmdit::rotationFor(run, context.text.size(1), grids,
                                                   config_.rotaryAxes, config_.rotaryBase)};
  return context;
}

Tensor Krea2Denoiser::forward(RunContext& run, mmdit::Trunk& trunk, const Context& context,
                              const PassInput& input) const {
  const Time time = timeOf(run, mmdit::embeddedTime(run, input, config_.precision));
  Tensor x = ops::repeat(patchesOf(run.place(input.x, config_.precision)), 0, context.text.size(0));
  const std::int64_t patches = x.size(1);
  if (!context.references.empty()) x = ops::concat(x, picturesOf(context.references, input), 1);
  x = imageInput_.forward(run, x);

  const auto range = [&](RunContext& own, mmdit::Streams streams, const mmdit::BlockInputs& inputs,
                         std::size_t first, std::size_t end) {
    const std::int64_t textTokens = streams.text.size(1);
    const std::int64_t noisy = context.referenceTime.defined() ? patches : streams.image.size(1);
    std::vector<Span> spans{
        {ops::concat(streams.text, ops::slice(streams.image, 1, 0, noisy), 1), time.modulation}};
    if (const std::int64_t clean = streams.image.size(1) - noisy; clean > 0)
      spans.push_back({ops::slice(streams.image, 1, noisy, clean), context.referenceTime});
    streams = {};
    for (std::size_t i = first; i < end; ++i) blocks_[i].forward(own, spans, inputs);
    Tensor image = ops::slice(spans.front().tokens, 1, textTokens, noisy);
    if (spans.size() > 1) image = ops::concat(image, spans.back().tokens, 1);
    return mmdit::Streams{ops::slice(spans.front().tokens, 1, 0, textTokens), std::move(image)};
  };
  x = trunk.forward(run, input, {forEachPicture(context.text, input.x.size(0)), std::move(x)},
                    context.inputs, range);

  x = last_.forward(run, ops::slice(x, 1, 0, patches), time.embedding);
  const std::int64_t columns = input.x.size(3);
  return mmdit::fromPatches(x, patchesAlong(columns), input.x.size(2), columns, order);
}

Pass Krea2Denoiser::prepare(RunContext& run, const PassSetup& setup) const {
  mmdit::refuseControls(setup, familyName);
  return [this, trunk = std::make_shared<mmdit::Trunk>(blocks()), context = contextFor(run, setup)](
             RunContext& stepRun, const PassInput& input) {
    return byEntry(forward(stepRun, *trunk, context, input), context.text.size(0));
  };
}

}  // namespace gesso::krea2
