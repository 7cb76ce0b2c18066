#include "engine/families/sd3/sd3_network.h"

#include <cmath>

#include "engine/models/layers/self_attention.h"
#include "engine/models/mmdit/transformer_denoiser.h"
#include "engine/ops/arithmetic.h"
#include "engine/recognition/model_config.h"

namespace gesso::sd3 {
namespace {

constexpr Perceptron::Names embedderNames{"mlp.0", "mlp.2"};

mmdit::StreamAttention attentionOf(const WeightSource& source, std::int64_t width, bool hasNorms,
                                   bool hasOutput) {
  return {source,
          {{"qkv.part0", "qkv.part1", "qkv.part2"},
           hasOutput ? "proj" : nullptr,
           hasNorms ? "ln_q" : nullptr,
           "ln_k"},
          width};
}

Linear patchLayerOf(const WeightSource& source, std::int64_t width) {
  constexpr std::int64_t channels = 16;
  const Weight weight = source.requireMatrix("weight", 4 * channels, WeightForm::Linear);
  if (weight->shape.front() != width)
    throw source.error("it does not take a latent of 16 channels");
  return {weight, source.require("bias", {width})};
}

std::int64_t headsOf(const WeightSource& source, std::int64_t width) {
  constexpr const char* norm = "joint_blocks.0.x_block.attn.ln_k.weight";
  const std::int64_t headWidth =
      source.has(norm)
          ? source.size(norm, 0)
          : ModelConfig::ofNetwork(source.file().header()).count("attention_head_dim", 64);
  return checkedHeads(source, width, width / headWidth);
}

}  // namespace

PatchInput::PatchInput(const WeightSource& source, std::int64_t width)
    : layer_(patchLayerOf(source / "proj", width)) {}

Tensor PatchInput::forward(const Lease& lease, const Tensor& latent) const {
  return layer_.forward(lease, mmdit::toPatches(latent, mmdit::PatchOrder::ByChannel));
}

Sd3Network::Stream::Stream(const WeightSource& source, std::int64_t width, bool hasNorms,
                           bool isLast)
    : modulator(
          isLast ? mmdit::Modulator(Linear::joined(source / "adaLN_modulation.1",
                                                   {"part0", "part1"}, width, width, Bias::Present))
                 : mmdit::Modulator(source / "adaLN_modulation.1", width,
                                    source.has("attn2") ? 9 : 6)),
      attention(attentionOf(source / "attn", width, hasNorms, !isLast)) {
  if (isLast) return;
  if (source.has("attn2")) ownAttention = attentionOf(source / "attn2", width, hasNorms, true);
  feedForward.emplace(source / "mlp", Perceptron::Names{"fc1", "fc2"}, width, Activation::TanhGelu,
                      width);
}

Sd3Network::Sd3Network(const WeightSource& source)
    : width_(source.size("x_embedder.proj.weight", 0)),
      heads_(headsOf(source, width_)),
      imageInput_(source / "x_embedder", width_),
      time_(source / "t_embedder", embedderNames, width_, Activation::Silu, 256),
      pool_(source / "y_embedder", embedderNames, width_) {
  if (source.has("joint_blocks.0.context_block")) {
    textInput_.emplace(source / "context_embedder", source.size("context_embedder.weight", 1),
                       width_);
    positions_ = {source.requireMatrix("pos_embed", width_, WeightForm::Table)};
  }
  const bool hasNorms = source.has("joint_blocks.0.x_block.attn.ln_k");
  const std::int64_t count = source.count("joint_blocks");
  for (std::int64_t i = 0; i < count; ++i) {
    const WeightSource block = source / "joint_blocks" / i;
    std::optional<Stream> text;
    if (textInput_)
      text.emplace(block / "context_block", width_, hasNorms,
                   i + 1 == count && !block.has("context_block.mlp"));
    blocks_.push_back(
        {std::move(text), Stream(block / "x_block", width_, hasNorms, false), block.group()});
  }
}

Tensor Sd3Network::positionsOf(RunContext& run, const Window& window) const {
  const auto side = static_cast<std::int64_t>(std::sqrt(positions_.front()->shape.front()));
  const std::int64_t rows = mmdit::patchesAlong(window.height);
  const std::int64_t columns = mmdit::patchesAlong(window.width);
  if (std::max(rows, columns) > side) {
    throw badInput(
        "The picture is {}×{}, and this SD 3 model has positions for up to {} pixels on a side. "
        "Make it smaller.",
        8 * window.width, 8 * window.height, 16 * side);
  }
  std::vector<std::int64_t> ids(rows * columns);
  for (std::int64_t i = 0; i < std::ssize(ids); ++i)
    ids[i] = ((side - rows) / 2 + i / columns) * side + (side - columns) / 2 + i % columns;
  return run.lease(positions_).lookUp(positions_.front(), ops::fromValues(ids, {1, -1}));
}

Sd3Network::Context Sd3Network::prepare(RunContext& run, const PassSetup& setup,
                                        const Tensor& pooled) const {
  Context context{.condition = embedPool(run, pooled)};
  if (!textInput_) return context;
  const Tensor hidden =
      mmdit::promptParts(setup, &Prompt::hidden, textInput_->layer().inputs(run), familyName);
  context.text = textInput_->forward(run, run.place(hidden, precision));
  context.positions = positionsOf(run, setup.window);
  return context;
}

Tensor Sd3Network::conditionAt(RunContext& run, const Context& context,
                               const PassInput& input) const {
  const Tensor time = time_.forward(run, mmdit::embeddedTime(run, input, precision));
  return mmdit::conditionOf(time, context.condition, input.x.size(0));
}

void Sd3Network::through(RunContext& run, const Block& block, mmdit::Streams& streams,
                         const mmdit::BlockInputs& inputs) {
  auto& [text, image] = streams;
  const Lease lease = run.lease(block.weights);
  const auto forImage = block.image.modulator.forward(lease, inputs.condition);
  Tensor ownChange;
  if (const auto& own = block.image.ownAttention) {
    mmdit::BlockInputs unpatched = inputs;  // The block's site is its joint attention.
    unpatched.sites = {};
    ownChange = own->leave(
        lease, mmdit::attend(lease, {own->enter(lease, forImage[2].before(image), {})}, unpatched));
  }
  if (const std::optional<Stream>& stream = block.text; stream && text.defined()) {
    const auto forText = stream->modulator.forward(lease, inputs.condition);
    mmdit::attendTogether(
        lease, {{text, stream->attention, forText[0]}, {image, block.image.attention, forImage[0]}},
        inputs);
    if (stream->feedForward)
      text = mmdit::feedForward(lease, *stream->feedForward, text, forText[1]);
  } else {
    mmdit::attendTogether(lease, {{image, block.image.attention, forImage[0]}}, inputs);
  }
  if (ownChange.defined()) image = forImage[2].after(image, std::exchange(ownChange, {}));
  image = mmdit::feedForward(lease, *block.image.feedForward, image, forImage[1]);
}

Tensor Sd3Network::forward(RunContext& run, mmdit::Trunk& trunk, const PassInput& input,
                           Tensor image, const Context& context, const Tensor& condition,
                           const Visitor& visit) const {
  const auto range = [&](RunContext& own, mmdit::Streams streams, const mmdit::BlockInputs& inputs,
                         std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      if (!mmdit::isSkipped(inputs, i, streams.image)) through(own, blocks_[i], streams, inputs);
      visit(i, streams.image);
    }
    return streams;
  };
  Tensor text =
      textInput_ ? forEachPicture(context.text, image.size(0) / context.text.size(0)) : Tensor();
  return trunk.forward(run, input, {std::move(text), std::move(image)}, {condition, heads_}, range);
}

}  // namespace gesso::sd3
