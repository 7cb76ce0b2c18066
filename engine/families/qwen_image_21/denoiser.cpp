#include "engine/families/qwen_image_21/denoiser.h"

#include <algorithm>

#include "engine/families/qwen_image_21/describe/family.h"
#include "engine/families/qwen_image_21/prefix_cache.h"
#include "engine/models/mmdit/references.h"
#include "engine/models/mmdit/rotary_axes.h"
#include "engine/recognition/model_config.h"
#include "engine/sampling/diffusion_model.h"

namespace gesso::qwen_image_21 {
namespace {

// At least one, so that a file without any is refused by the tensor that it lacks.
std::vector<Block> blocksIn(const WeightSource& source, std::int64_t width) {
  std::vector<Block> blocks;
  for (std::int64_t i = 0; i == 0 || i < source.count("transformer_blocks"); ++i)
    blocks.emplace_back(source / "transformer_blocks" / i, width);
  return blocks;
}

// One prefix serves all of an entry's pictures, unless a batch of references gives each its own.
std::int64_t prefixesOfEach(const PassSetup& setup) {
  const bool hasBatch = std::ranges::any_of(setup.entries.front().prompt.references,
                                            [](const Tensor& each) { return each.size(0) > 1; });
  return hasBatch ? setup.start.size(0) : 1;
}

KeysAndValues forTheBatch(const KeysAndValues& prefix, std::int64_t entries,
                          const PassInput& input) {
  const auto spread = [&](const Tensor& x) {
    return x.size(0) == entries ? forEachPicture(x, input.x.size(0))
                                : picturesOf(byEntry(x, entries), input);
  };
  return {spread(prefix.keys), spread(prefix.values)};
}

}  // namespace

QwenImage21Denoiser::Config::Config(const WeightSource& source)
    : precision(source.precision()),
      width(source.size("img_in.weight", 0)),
      channels(source.size("img_in.weight", 1)),
      headWidth(source.size("transformer_blocks.0.attn.norm_k.weight", 0)),
      rotaryAxes{headWidth / 8, headWidth / 16 * 7, headWidth / 16 * 7} {
  const ModelConfig file = ModelConfig::ofNetwork(source.file().header());
  file.oneOf("causal_condition", {"true"});
  if (file.positiveReal("eps", 1e-6) != 1e-6) throw file.unusable("eps", "1e-6");
  rotaryAxes = mmdit::rotaryAxesOf(source, file, "axes_dims_rope", rotaryAxes, headWidth);
}

QwenImage21Denoiser::QwenImage21Denoiser(const WeightSource& source)
    : config_(source),
      textInput_(source / "txt_in", width()),
      imageInput_(source / "img_in", config_.channels, width(), Bias::Absent),
      time_(source.scope(), width()),
      blocks_(blocksIn(source, width())),
      last_(source.scope(), width(), config_.channels),
      weights_(source.group()) {}

bool QwenImage21Denoiser::canShareAPass(const std::vector<PassSetup::Entry>& entries) const {
  const auto slotsOf = [](const PassSetup::Entry& entry) {
    return entry.prompt.attachments.orDefault<ReferenceSlots>().tokens;
  };
  return TransformerDenoiser::canShareAPass(entries) &&
         std::ranges::all_of(entries, [&](const PassSetup::Entry& entry) {
           return slotsOf(entry) == slotsOf(entries.front());
         });
}

Tensor QwenImage21Denoiser::tokensOf(RunContext& run, const Tensor& latent) const {
  const Tensor cells = ops::toChannelsLast(run.place(latent, config_.precision));
  return imageInput_.forward(run, ops::reshape(cells, {latent.size(0), -1, config_.channels}));
}

Tensor QwenImage21Denoiser::prefixTokens(RunContext& run, const PassSetup& setup,
                                         const Sequence& sequence) const {
  const std::int64_t each = prefixesOfEach(setup);
  const Tensor states =
      mmdit::promptParts(setup, &Prompt::hidden, textInput_.layer().inputs(), familyName);
  const Tensor text =
      forEachPicture(textInput_.forward(run, run.place(states, Precision::Full)), each);
  const auto referenceTokens = [&](std::int64_t index) {
    std::vector<Tensor> latents;
    latents.reserve(setup.entries.size());
    for (const PassSetup::Entry& entry : setup.entries) {
      const Tensor& reference = entry.prompt.references[index];
      requireOwnLatent(reference, setup);
      latents.push_back(ops::cycle(setup.model.format.scaled(reference), 0, each));
    }
    return tokensOf(run, ops::concat(latents, 0));
  };
  std::vector<Tensor> parts;
  parts.reserve(sequence.segments().size());
  for (const Sequence::Segment& segment : sequence.segments()) {
    parts.push_back(segment.isText ? ops::slice(text, 1, segment.source, segment.length)
                                   : referenceTokens(segment.source));
  }
  return ops::concat(parts, 1);
}

QwenImage21Denoiser::Context QwenImage21Denoiser::contextFor(RunContext& run,
                                                             const PassSetup& setup) const {
  const Prompt& prompt = setup.entries.front().prompt;
  // Its references are free of noise and have places of their own, so this refuses the rest.
  mmdit::referenceMethodOf(prompt, familyName, {ReferenceMethod::IndexTimestepZero});
  const Sequence sequence(prompt, setup.window);
  const auto* wish = setup.model.sitePatches.find<PrefixCache>();
  Context context{
      std::ssize(setup.entries),
      KeptKeys(run, wish != nullptr ? wish->keeping() : KeyKeeping(), config_.headWidth,
               std::ssize(blocks_)),
      {prefixTokens(run, setup, sequence), sequence.segments(),
       sequence.prefixRotation(run, config_.rotaryAxes),
       time_.forward(run, mmdit::embeddedNumber(run, 0, config_.precision)).modulations},
      {.heads = heads(),
       .rotation = sequence.pictureRotation(run, config_.rotaryAxes),
       .firstQuery = sequence.prefixTokens()}};
  if (!context.keys.keepsAny()) return context;
  for (const Block& block : blocks_) {
    const Lease lease = run.lease(block.weights());
    context.keys.add(block.advance(lease, context.prefix, heads(), &block == &blocks_.back()));
  }
  context.prefix = {};
  return context;
}

Tensor QwenImage21Denoiser::forward(RunContext& run, const Context& context,
                                    const PassInput& input) const {
  const TimeEmbedder::Result time =
      time_.forward(run, mmdit::embeddedTime(run, input, config_.precision));
  Prefix prefix = context.prefix;
  const auto prefixAt = [&](const Lease& lease, std::size_t i) {
    if (context.keys.keepsAny()) return context.keys.at(i);
    return context.keys.asIfKept(blocks_[i].advance(lease, prefix, heads(), i + 1 == blocks()));
  };
  const auto range = [&](RunContext& own, mmdit::Streams streams, const mmdit::BlockInputs& inputs,
                         std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      const Lease lease = own.lease(blocks_[i].weights());
      KeysAndValues seen = forTheBatch(prefixAt(lease, i), context.entries, input);
      streams.image =
          blocks_[i].forward(lease, streams.image, std::move(seen), time.modulations, inputs);
    }
    return streams;
  };
  Tensor x = ops::repeat(tokensOf(run, input.x), 0, context.entries);
  x = mmdit::Trunk(blocks()).forward(run, input, {.image = std::move(x)}, context.inputs, range);
  x = ops::convert(last_.forward(run, x, time.condition), DType::Float32);
  return ops::toChannelsFirst(ops::reshape(x, {x.size(0), input.x.size(2), input.x.size(3), -1}));
}

Pass QwenImage21Denoiser::prepare(RunContext& run, const PassSetup& setup) const {
  mmdit::refuseControls(setup, familyName);
  return [this, context = contextFor(run, setup)](RunContext& stepRun, const PassInput& input) {
    return byEntry(forward(stepRun, context, input), context.entries);
  };
}

}  // namespace gesso::qwen_image_21
