#include "engine/formats/tensors/gguf_names.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <span>

#include "engine/core/text.h"

namespace gesso {
namespace {

// Changes are made in order. One that starts with no dot applies only at the start of a name.
using NameChange = std::pair<std::string_view, std::string_view>;

constexpr auto t5Changes = std::to_array<NameChange>({
    {"enc.blk.", "encoder.block."},
    {"enc.output_norm.", "encoder.final_layer_norm."},
    {"token_embd.", "shared."},
    {".attn_norm.", ".layer.0.layer_norm."},
    {".attn_rel_b.", ".attn_relative_attention_bias."},
    {".attn_", ".layer.0.SelfAttention."},
    {".ffn_norm.", ".layer.1.layer_norm."},
    {".ffn_gate.", ".layer.1.DenseReluDense.wi_0."},
    {".ffn_up.", ".layer.1.DenseReluDense.wi_1."},
    {".ffn_down.", ".layer.1.DenseReluDense.wo."},
});

constexpr auto decoderArchitectures = std::to_array<std::string_view>(
    {"llama", "mistral3", "qwen2", "qwen2vl", "qwen3", "qwen3vl", "qwen35"});
constexpr auto decoderChanges = std::to_array<NameChange>({
    {"blk.", "model.layers."},
    {"output.", "lm_head."},
    {"output_norm.", "model.norm."},
    {"token_embd.", "model.embed_tokens."},
    {".attn_norm.", ".input_layernorm."},
    {".attn_q_norm.", ".self_attn.q_norm."},
    {".attn_k_norm.", ".self_attn.k_norm."},
    {".attn_q.", ".self_attn.q_proj."},
    {".attn_k.", ".self_attn.k_proj."},
    {".attn_v.", ".self_attn.v_proj."},
    {".attn_output.", ".self_attn.o_proj."},
    {".ffn_norm.", ".post_attention_layernorm."},
    {".ffn_gate.", ".mlp.gate_proj."},
    {".ffn_up.", ".mlp.up_proj."},
    {".ffn_down.", ".mlp.down_proj."},
    {".post_attention_norm.", ".post_attention_layernorm."},
    {".attn_qkv.", ".linear_attn.in_proj_qkv."},
    {".attn_gate.", ".linear_attn.in_proj_z."},
    {".ssm_alpha.", ".linear_attn.in_proj_a."},
    {".ssm_beta.", ".linear_attn.in_proj_b."},
    {".ssm_out.", ".linear_attn.out_proj."},
    {".ssm_dt.bias", ".linear_attn.dt_bias"},
    {".ssm_a", ".linear_attn.A"},  // −exp(A_log)
    {".ssm_", ".linear_attn."},
});

// Qwen2.5-VL's names serve for its successors too. llama.cpp cuts the patches' kernel into its two
// frames, and numbers DeepStack's mergers by the blocks that they follow.
constexpr auto towerChanges = std::to_array<NameChange>({
    {"v.patch_embd.weight.1", "visual.patch_embed.second_frame.weight"},
    {"v.patch_embd.", "visual.patch_embed.proj."},
    {"v.position_embd.", "visual.pos_embed."},
    {"v.post_ln.", "visual.merger.ln_q."},
    {"mm.", "visual.merger.mlp."},
    {"v.deepstack.", "visual.merger_after_block."},
    {"v.blk.", "visual.blocks."},
    {".fc", ".linear_fc"},
    {".ln1.", ".norm1."},
    {".ln2.", ".norm2."},
    {".attn_out.", ".attn.proj."},
    {".attn_", ".attn."},
    {".ffn_gate.", ".mlp.gate_proj."},
    {".ffn_up.", ".mlp.up_proj."},
    {".ffn_down.", ".mlp.down_proj."},
});

std::span<const NameChange> changesFor(const std::map<std::string, std::string>& metadata) {
  const auto setting = [&](const char* key) {
    const auto found = metadata.find(key);
    return found != metadata.end() ? std::string_view(found->second) : "";
  };
  const std::string_view architecture = setting("general.architecture");
  if (architecture == "t5" || architecture == "t5encoder") return t5Changes;
  if (std::ranges::count(decoderArchitectures, architecture) > 0) return decoderChanges;
  const std::string_view projector = setting("clip.projector_type");
  if (projector == "qwen2.5vl_merger" || projector == "qwen3vl_merger") return towerChanges;
  return {};
}

// llama.cpp counts the blocks that guess further tokens ahead as a model's last layers.
bool isOfLookAheadBlock(std::string_view name, const std::map<std::string, std::string>& metadata) {
  const auto numberAtStart = [](std::string_view text) {
    int number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    return std::int64_t{number};
  };
  const auto blocks = metadata.find("qwen35.block_count");
  const auto ahead = metadata.find("qwen35.nextn_predict_layers");
  return blocks != metadata.end() && ahead != metadata.end() && name.starts_with("blk.") &&
         numberAtStart(name.substr(4)) >=
             numberAtStart(blocks->second) - numberAtStart(ahead->second);
}

}  // namespace

std::string usualNameInGguf(std::string name, const std::map<std::string, std::string>& metadata) {
  if (isOfLookAheadBlock(name, metadata)) return "mtp." + name;
  for (const auto& [from, to] : changesFor(metadata)) {
    if (from.starts_with('.')) {
      name = replaceAll(std::move(name), from, to);
    } else if (name.starts_with(from)) {
      name.replace(0, from.size(), to);
    }
  }
  return name;
}

}  // namespace gesso
