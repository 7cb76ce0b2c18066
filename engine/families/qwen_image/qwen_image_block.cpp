#include "engine/families/qwen_image/qwen_image_block.h"

namespace gesso::qwen_image {

Block::Stream::Stream(const WeightSource& source, const std::string& name,
                      const mmdit::StreamAttention::Names& names, std::int64_t width)
    : modulator(source / (name + "_mod.1"), width, 6),
      attention(source / "attn", names, width),
      feedForward(source / (name + "_mlp.net"), {"0.proj", "2"}, width, Activation::TanhGelu,
                  width) {}

Block::Block(const WeightSource& source, std::int64_t width)
    : text_(source, "txt",
            {{"add_q_proj", "add_k_proj", "add_v_proj"},
             "to_add_out",
             "norm_added_q",
             "norm_added_k"},
            width),
      image_(source, "img", {{"to_q", "to_k", "to_v"}, "to_out.0", "norm_q", "norm_k"}, width),
      weights_(source.group()) {}

void Block::forward(RunContext& run, mmdit::Streams& streams, const mmdit::BlockInputs& inputs,
                    const CleanTokens& clean) const {
  const Lease lease = run.lease(weights_);
  auto& [text, image] = streams;
  const auto forText = text.defined() ? text_.modulator.forward(lease, inputs.condition)
                                      : std::vector<mmdit::Modulation>(1);
  auto forImage = image_.modulator.forward(lease, inputs.condition);
  if (clean.condition.defined()) {
    forImage = mmdit::followedBy(std::move(forImage), clean.firstToken - inputs.firstImageToken,
                                 image_.modulator.forward(lease, clean.condition));
  }
  mmdit::attendTogether(
      lease, {{text, text_.attention, forText[0]}, {image, image_.attention, forImage[0]}}, inputs);
  if (text.defined()) text = mmdit::feedForward(lease, text_.feedForward, text, forText[1]);
  image = mmdit::feedForward(lease, image_.feedForward, image, forImage[1]);
}

std::vector<Block> blocksIn(const WeightSource& source, const char* stack, std::int64_t width) {
  std::vector<Block> blocks;
  for (std::int64_t i = 0; i == 0 || i < source.count(stack); ++i)
    blocks.emplace_back(source / stack / i, width);
  return blocks;
}

}  // namespace gesso::qwen_image
