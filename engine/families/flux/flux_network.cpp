#include "engine/families/flux/flux_network.h"

#include "engine/models/mmdit/transformer_denoiser.h"
#include "engine/ops/arithmetic.h"

namespace gesso::flux {
namespace {

constexpr Perceptron::Names embedderNames{"in_layer", "out_layer"};

mmdit::StreamAttention::Names attentionNames(const std::string& input, const char* output) {
  return {{input + ".part0", input + ".part1", input + ".part2"},
          output,
          "norm.query_norm",
          "norm.key_norm",
          "scale"};
}

}  // namespace

FluxNetwork::DoubleBlock::Stream::Stream(const WeightSource& source, const std::string& name,
                                         std::int64_t width)
    : modulator(source / (name + "_mod.lin"), width, 6),
      attention(source / (name + "_attn"), attentionNames("qkv", "proj"), width),
      feedForward(source / (name + "_mlp"), {"0", "2"}, width, Activation::TanhGelu, width) {}

FluxNetwork::DoubleBlock::DoubleBlock(const WeightSource& source, std::int64_t width)
    : text_(source, "txt", width), image_(source, "img", width), weights_(source.group()) {}

void FluxNetwork::DoubleBlock::forward(RunContext& run, Tensor& text, Tensor& image,
                                       const mmdit::BlockInputs& inputs) const {
  const Lease lease = run.lease(weights_);
  const auto forText = text.defined() ? text_.modulator.forward(lease, inputs.condition)
                                      : std::vector<mmdit::Modulation>(1);
  const auto forImage = image_.modulator.forward(lease, inputs.condition);
  mmdit::attendTogether(
      lease, {{text, text_.attention, forText[0]}, {image, image_.attention, forImage[0]}}, inputs);
  if (text.defined()) {
    // A few features outgrow fp16. They are clamped in the three places where ComfyUI clamps them.
    text = mmdit::feedForward(lease, text_.feedForward, text, forText[1]);
    text = ops::clampOverflow(text);
  }
  image = mmdit::feedForward(lease, image_.feedForward, image, forImage[1]);
}

FluxNetwork::SingleBlock::SingleBlock(const WeightSource& source, std::int64_t width)
    : modulator_(source / "modulation.lin", width, 3),
      attention_(source, attentionNames("linear1", nullptr), width),
      expand_(source / "linear1.part3", width, source.size("linear1.part3.weight", 0)),
      output_(source / "linear2", width + expand_.outputs(), width),
      weights_(source.group()) {}

Tensor FluxNetwork::SingleBlock::forward(RunContext& run, const Tensor& x,
                                         const mmdit::BlockInputs& inputs) const {
  const Lease lease = run.lease(weights_);
  const mmdit::Modulation modulation = modulator_.forward(lease, inputs.condition).front();
  const Tensor modulated = modulation.before(x);
  const Tensor attended = mmdit::attendAlone(lease, attention_, modulated, inputs);
  return inTokenChunks(run, x, 1, [&](const Tensor& chunk, std::int64_t start) {
    Tensor h = expand_.forward(lease, ops::slice(modulated, 1, start, chunk.size(1)));
    h = ops::activate(h, Activation::TanhGelu);
    h = ops::concat(ops::slice(attended, 1, start, chunk.size(1)), h, 2);
    return modulation.after(chunk, output_.forward(lease, h));
  });
}

FluxNetwork::FluxNetwork(const WeightSource& source)
    : precision_(source.precision()),
      width_(source.size("img_in.weight", 0)),
      headWidth_(source.size("double_blocks.0.img_attn.norm.key_norm.scale", 0)),
      textWidth_(source.size("txt_in.weight", 1)),
      imageInput_(source / "img_in", source.size("img_in.weight", 1), width_),
      textInput_(source / "txt_in", textWidth_, width_),
      time_(source / "time_in", embedderNames, width_, Activation::Silu, 256),
      pool_(source / "vector_in", embedderNames, width_) {
  if (headWidth_ % 32 != 0)
    throw source.error(formatted("its heads are {} wide, which is no multiple of 32", headWidth_));
  if (source.has("guidance_in"))
    guidance_.emplace(source / "guidance_in", embedderNames, width_, Activation::Silu, 256);
  for (std::int64_t i = 0; i < source.count("double_blocks"); ++i)
    doubles_.emplace_back(source / "double_blocks" / i, width_);
  for (std::int64_t i = 0; i < source.count("single_blocks"); ++i)
    singles_.emplace_back(source / "single_blocks" / i, width_);
}

FluxNetwork::Context FluxNetwork::prepare(RunContext& run, const PassSetup& setup,
                                          const std::vector<mmdit::PatchGrid>& grids,
                                          const Tensor& leading) const {
  const Tensor hidden = mmdit::promptParts(setup, &Prompt::hidden, textWidth_, "FLUX");
  Context context{textInput_.forward(run, run.place(hidden, precision_))};
  if (leading.defined())
    context.text = ops::concat(ops::repeat(leading, 0, hidden.size(0)), context.text, 1);

  std::vector<Tensor> conditions;
  for (const PassSetup::Entry& entry : setup.entries) {
    // A pool of two CLIPs starts with the same CLIP-L's, and ComfyUI takes that too.
    const std::int64_t poolWidth = pool_.layer().inputs();
    Tensor pooled = entry.prompt.pooled;
    if (pooled.defined()) pooled = ops::slice(pooled, 1, 0, std::min(pooled.size(1), poolWidth));
    requireWidth(pooled, poolWidth, "FLUX");
    Tensor& condition = conditions.emplace_back(pool_.forward(run, run.place(pooled, precision_)));
    const std::optional<double> scale =
        entry.prompt.attachments.orDefault<DistilledGuidance>().scale;
    if (!guidance_ || !scale) continue;
    const auto guidance = static_cast<float>(*scale);
    condition = condition +
                guidance_->forward(run, mmdit::embeddedNumber(run, 1000 * guidance, precision_));
  }
  context.condition = ops::concat(conditions, 0);
  const std::int64_t side = headWidth_ / 16 * 7;
  context.rotation =
      mmdit::rotationFor(run, context.text.size(1), grids, {headWidth_ / 8, side, side});
  return context;
}

Tensor FluxNetwork::conditionAt(RunContext& run, const Context& context,
                                const PassInput& input) const {
  const Tensor time = time_.forward(run, mmdit::embeddedTime(run, input, precision_));
  return mmdit::conditionOf(time, context.condition, input.x.size(0));
}

Tensor FluxNetwork::forward(RunContext& run, mmdit::Trunk& trunk, const PassInput& input,
                            Tensor image, const Context& context, const Tensor& condition,
                            const Visitor& visit) const {
  const auto range = [&](RunContext& own, mmdit::Streams streams, const mmdit::BlockInputs& inputs,
                         std::size_t index, std::size_t end) {
    for (; index < std::min(end, doubles_.size()); ++index) {
      if (!mmdit::isSkipped(inputs, index, streams.image))
        doubles_[index].forward(own, streams.text, streams.image, inputs);
      visit(index, streams.image, 0);
    }
    if (index == end) return streams;
    const std::int64_t textTokens = streams.text.defined() ? streams.text.size(1) : 0;
    Tensor x = ops::clampOverflow(std::exchange(streams.image, {}));
    if (textTokens > 0) x = ops::concat(std::exchange(streams.text, {}), x, 1);
    for (; index < end; ++index) {
      if (!mmdit::isSkipped(inputs, index, x, Site::Section::SingleStream))
        x = singles_[index - doubles_.size()].forward(own, x, inputs);
      x = ops::clampOverflow(x);
      visit(index, x, textTokens);
    }
    return mmdit::Streams{textTokens > 0 ? ops::slice(x, 1, 0, textTokens) : Tensor(),
                          ops::slice(x, 1, textTokens, x.size(1) - textTokens)};
  };
  Tensor text = forEachPicture(context.text, image.size(0) / context.text.size(0));
  return trunk.forward(run, input, {std::move(text), std::move(image)},
                       {condition, width_ / headWidth_, context.rotation}, range);
}

}  // namespace gesso::flux
