#include "engine/models/clip/clip_text_model.h"

#include <algorithm>

namespace gesso {
namespace {

struct Names {
  const char* tokens;
  const char* positions;
  const char* layers;
  const char* norm1;
  const char* norm2;
  const char* expand;
  const char* contract;
  const char* finalNorm;
};

const Names& namesOf(const ClipConfig& config) {
  static constexpr Names transformers{"embeddings.token_embedding.weight",
                                      "embeddings.position_embedding.weight",
                                      "encoder.layers",
                                      "layer_norm1",
                                      "layer_norm2",
                                      "mlp.fc1",
                                      "mlp.fc2",
                                      "final_layer_norm"};
  static constexpr Names openClip{"token_embedding.weight",
                                  "positional_embedding",
                                  "transformer.resblocks",
                                  "ln_1",
                                  "ln_2",
                                  "mlp.c_fc",
                                  "mlp.c_proj",
                                  "ln_final"};
  return config.naming == ClipNaming::OpenClip ? openClip : transformers;
}

SelfAttention attentionOf(const WeightSource& block, std::int64_t width, const ClipConfig& config) {
  const std::int64_t heads =
      checkedHeads(block, width, config.heads > 0 ? config.heads : width / 64);
  if (config.naming == ClipNaming::OpenClip) {
    const WeightSource source = block / "attn";
    return {Linear(source.require("in_proj_weight", {3 * width, width}, WeightForm::Linear),
                   source.require("in_proj_bias", {3 * width})),
            Linear(source / "out_proj", width, width), heads};
  }
  const WeightSource source = block / "self_attn";
  return {Linear::joined(source, {"q_proj", "k_proj", "v_proj"}, width, width, Bias::Present),
          Linear(source / "out_proj", width, width), heads};
}

std::int64_t hiddenWidth(const WeightSource& block, const ClipConfig& config) {
  return (block / namesOf(config).expand).size("weight", 0);
}

bool isWeighted(const TokenChunk& chunk) {
  return std::ranges::any_of(chunk.weights, [](float weight) { return weight != 1; });
}

}  // namespace

ClipTextModel::Block::Block(const WeightSource& source, std::int64_t width,
                            const ClipConfig& config)
    : norm1_(source / namesOf(config).norm1, width, config.epsilon),
      attention_(attentionOf(source, width, config)),
      norm2_(source / namesOf(config).norm2, width, config.epsilon),
      expand_(source / namesOf(config).expand, width, hiddenWidth(source, config)),
      contract_(source / namesOf(config).contract, hiddenWidth(source, config), width),
      activation_(config.activation),
      weights_(source.group()) {}

Tensor ClipTextModel::Block::forward(RunContext& run, const Tensor& x) const {
  const Lease lease = run.lease(weights_);
  const Tensor h = attention_.forward(lease, norm1_.forward(lease, x), x, Mask::Causal);
  return contract_.forward(
      lease, ops::activate(expand_.forward(lease, norm2_.forward(lease, h)), activation_), h);
}

ClipTextModel::ClipTextModel(const WeightSource& source, const ClipConfig& config)
    : width_(source.size(namesOf(config).tokens, 1)),
      padToken_(config.padToken),
      // Fine-tuning may have added rows after the standard vocabulary.
      tokens_(source.require(
          namesOf(config).tokens,
          {std::max(source.size(namesOf(config).tokens, 0), clipEndToken + 1), width_},
          WeightForm::Table)),
      positions_(source.require(namesOf(config).positions, {clipChunkLength, width_})),
      embeddings_{tokens_, positions_},
      finalNorm_(source / namesOf(config).finalNorm, width_, config.epsilon) {
  const char* layers = namesOf(config).layers;
  const std::int64_t used = std::max<std::int64_t>(source.count(layers) - config.skippedLayers, 1);
  for (std::int64_t i = 0; i < used; ++i) blocks_.emplace_back(source / layers / i, width_, config);
}

Tensor ClipTextModel::embed(RunContext& run, const Tensor& ids) const {
  const Lease lease = run.lease(embeddings_);
  return ops::lookUp(lease[tokens_], ops::transfer(ids, run.device(), DType::Int64),
                     run.dtype(precision)) +
         lease[positions_];
}

Tensor ClipTextModel::forward(RunContext& run, const Tensor& ids) const {
  Tensor x = embed(run, ids);
  for (const Block& block : blocks_) x = block.forward(run, x);
  return finalNorm_.forward(run, x);
}

Tensor ClipTextModel::encodeChunks(RunContext& run, std::span<const TokenChunk> chunks) const {
  constexpr std::size_t chunksAtOnce = 8;
  std::vector<Tensor> outputs;
  for (std::size_t first = 0; first < chunks.size(); first += chunksAtOnce) {
    std::vector<std::int64_t> ids;
    for (const TokenChunk& chunk :
         chunks.subspan(first, std::min(chunksAtOnce, chunks.size() - first))) {
      ids.insert(ids.end(), chunk.ids.begin(), chunk.ids.end());
    }
    outputs.push_back(ops::toHost(forward(run, ops::fromValues(ids, {-1, clipChunkLength}))));
  }
  return ops::concat(outputs, 0);
}

Tensor ClipTextModel::encodeWeighted(RunContext& run, std::span<const TokenChunk> chunks) const {
  Tensor hidden = encodeChunks(run, chunks);
  if (std::ranges::any_of(chunks, isWeighted)) {
    TokenChunk empty{.ids = {clipStartToken, clipEndToken}};
    empty.ids.resize(clipChunkLength, padToken_);
    std::vector<float> weights;
    for (const TokenChunk& chunk : chunks)
      weights.insert(weights.end(), chunk.weights.begin(), chunk.weights.end());
    // Written as z + (w − 1)(z − e), which leaves a token of weight 1 exactly as it is.
    const Tensor excess = ops::fromValues(weights, {-1, clipChunkLength, 1}) + -1.0;
    hidden = hidden + (hidden - encodeChunks(run, {&empty, 1})) * excess;
  }
  return ops::reshape(hidden, {1, -1, width_});
}

}  // namespace gesso
