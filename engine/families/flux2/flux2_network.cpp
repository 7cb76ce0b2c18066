#include "engine/families/flux2/flux2_network.h"

#include <algorithm>
#include <utility>

#include "engine/ops/arithmetic.h"

namespace gesso::flux2 {
namespace {

constexpr std::int64_t feedForwardRatio = 3;

mmdit::StreamAttention::Names attentionNames(std::vector<std::string> inputs, const char* output) {
  return {.inputs = std::move(inputs),
          .output = output,
          .queryNorm = "norm.query_norm",
          .keyNorm = "norm.key_norm",
          .normWeight = "scale",
          .bias = Bias::Absent};
}

}  // namespace

Network::DoubleBlock::Stream::Stream(const WeightSource& source, const std::string& name,
                                     std::int64_t width)
    : attention(source / (name + "_attn"),
                attentionNames({"qkv.part0", "qkv.part1", "qkv.part2"}, "proj"), width),
      feedForward(source / (name + "_mlp"), {"0.part0", "0.part1", "2"}, width, Activation::Silu) {}

Network::DoubleBlock::DoubleBlock(const WeightSource& source, std::int64_t width)
    : text_(source, "txt", width), image_(source, "img", width), weights_(source.group()) {}

void Network::DoubleBlock::forward(RunContext& run, mmdit::Streams& streams,
                                   const Modulations& modulations,
                                   const mmdit::BlockInputs& inputs) const {
  const Lease lease = run.lease(weights_);
  auto& [text, image] = streams;
  mmdit::attendTogether(lease,
                        {{text, text_.attention, modulations.text[0]},
                         {image, image_.attention, modulations.image[0]}},
                        inputs);
  if (text.defined()) {
    // A few features outgrow fp16. They are clamped in the three places where ComfyUI clamps them.
    text = mmdit::feedForward(lease, text_.feedForward, text, modulations.text[1]);
    text = ops::clampOverflow(text);
  }
  image = mmdit::feedForward(lease, image_.feedForward, image, modulations.image[1]);
}

Network::SingleBlock::SingleBlock(const WeightSource& source, std::int64_t width)
    : attention_(source, attentionNames({"linear1.part0"}, nullptr), width),
      gate_(source / "linear1.part1", width, feedForwardRatio * width, Bias::Absent),
      up_(source / "linear1.part2", width, feedForwardRatio * width, Bias::Absent),
      output_(source / "linear2", (1 + feedForwardRatio) * width, width, Bias::Absent),
      weights_(source.group()) {}

Tensor Network::SingleBlock::forward(RunContext& run, const Tensor& x,
                                     const mmdit::Modulation& modulation,
                                     const mmdit::BlockInputs& inputs) const {
  const Lease lease = run.lease(weights_);
  const Tensor attended = mmdit::attendAlone(lease, attention_, modulation.before(x), inputs);
  return inTokenChunks(run, x, 1, [&](const Tensor& chunk, std::int64_t start) {
    const Tensor modulated = modulation.before(chunk, start);
    Tensor h = gate_.forward(lease, modulated);
    h = ops::activate(h, Activation::Silu);
    h = h * up_.forward(lease, modulated);
    h = ops::concat(ops::slice(attended, 1, start, chunk.size(1)), h, 2);
    return modulation.after(chunk, output_.forward(lease, h), start);
  });
}

Network::Network(const WeightSource& source, std::int64_t width)
    : forText_(source / "double_stream_modulation_txt.lin", width, 6, Bias::Absent),
      forImage_(source / "double_stream_modulation_img.lin", width, 6, Bias::Absent),
      forSingles_(source / "single_stream_modulation.lin", width, 3, Bias::Absent) {
  // At least one of each, so that a file without any is refused by the tensor that it lacks.
  for (std::int64_t i = 0; i == 0 || i < source.count("double_blocks"); ++i)
    doubles_.emplace_back(source / "double_blocks" / i, width);
  for (std::int64_t i = 0; i == 0 || i < source.count("single_blocks"); ++i)
    singles_.emplace_back(source / "single_blocks" / i, width);
}

Network::Modulations Network::modulationsFor(RunContext& run, const Tensor& condition) const {
  return {forText_.forward(run, condition), forImage_.forward(run, condition),
          forSingles_.forward(run, condition).front()};
}

mmdit::Streams Network::forward(RunContext& run, mmdit::Streams streams,
                                const Modulations& modulations, mmdit::BlockInputs inputs,
                                std::size_t first, std::size_t end, const BlockSetup& setUp) const {
  std::size_t index = first;
  for (; index < std::min(end, doubles_.size()); ++index) {
    if (mmdit::isSkipped(inputs, index, streams.image)) continue;
    if (setUp) setUp(index, inputs);
    doubles_[index].forward(run, streams, modulations, inputs);
  }
  if (index == end) return streams;
  streams.image = ops::clampOverflow(streams.image);
  return mmdit::asOneStream(std::move(streams), [&](Tensor x) {
    for (; index < end; ++index) {
      if (mmdit::isSkipped(inputs, index, x, Site::Section::SingleStream)) continue;
      if (setUp) setUp(index, inputs);
      x = singles_[index - doubles_.size()].forward(run, x, modulations.single, inputs);
      x = ops::clampOverflow(x);
    }
    return x;
  });
}

}  // namespace gesso::flux2
