#include "engine/families/flux3/flux3_block.h"

namespace gesso::flux3 {

Block::Block(const WeightSource& source, std::int64_t width)
    : attention_(source,
                 {.inputs = {"qkv.part0", "qkv.part1", "qkv.part2"},
                  .output = "attn_out",
                  .queryNorm = "norm.query_norm",
                  .keyNorm = "norm.key_norm",
                  .normWeight = "scale",
                  .bias = Bias::Absent},
                 width),
      feedForward_(source, {"mlp_in.part0", "mlp_in.part1", "mlp_out"}, width, Activation::Silu),
      weights_(source.group()) {}

std::vector<Block> Block::allIn(const WeightSource& source, const std::string& stack,
                                std::int64_t width) {
  std::vector<Block> blocks;
  for (std::int64_t i = 0; i == 0 || i < source.count(stack); ++i)
    blocks.emplace_back(source / stack / i, width);
  return blocks;
}

Tensor Block::forward(RunContext& run, const Tensor& x, const mmdit::Modulation& modulation,
                      const mmdit::BlockInputs& inputs) const {
  const Lease lease = run.lease(weights_);
  const Tensor attended = mmdit::attendAlone(lease, attention_, modulation.before(x), inputs);
  return inTokenChunks(run, x, 1, [&](const Tensor& chunk, std::int64_t start) {
    Tensor change = attention_.leave(lease, ops::slice(attended, 1, start, chunk.size(1)));
    change = feedForward_.forward(lease, modulation.before(chunk, start), change);
    return modulation.after(chunk, change, start);
  });
}

Mode::Mode(const WeightSource& source, const Names& names, std::int64_t width)
    : inputs_((source / names.input).size("weight", 1)),
      input_(source / names.input, inputs_, width, Bias::Absent),
      forOwnBlocks_(source / "early_stream_modulations" / names.mode / "lin", width, 3,
                    Bias::Absent),
      forJointBlocks_(source / "single_stream_modulations" / names.mode / "lin", width, 3,
                      Bias::Absent),
      blocks_(Block::allIn(source, names.blocks, width)) {}

Mode::Output Mode::forward(RunContext& run, Tensor x, mmdit::BlockInputs inputs,
                           std::int64_t firstToken) const {
  inputs.rotation = inputs.rotationOf(firstToken, x.size(1));
  const mmdit::Modulation modulation = forOwnBlocks_.forward(run, inputs.condition).front();
  for (const Block& block : blocks_) x = block.forward(run, x, modulation, inputs);
  return {x, forJointBlocks_.forward(run, inputs.condition).front()};
}

}  // namespace gesso::flux3
