#include "engine/recognition/naming/stream_names.h"

#include "engine/core/format.h"

namespace gesso::mmdit {

std::vector<std::pair<std::string, std::string>> blocksIn(const Renaming& names, const char* first,
                                                          const char* other) {
  std::vector<std::pair<std::string, std::string>> blocks;
  for (int i = 0; names.has(formatted("{}.{}", first, i), formatted("{}.{}", other, i)); ++i)
    blocks.emplace_back(formatted("{}.{}.", first, i), formatted("{}.{}.", other, i));
  return blocks;
}

void addEmbedder(Renaming& names, const std::string& first, const std::string& other) {
  names.add(first + ".in_layer", other + ".linear_1");
  names.add(first + ".out_layer", other + ".linear_2");
}

void addHeadNorms(Renaming& names, const std::string& first, const std::string& otherStem) {
  for (const auto& [norm, letter] : {Places{"norm.query_norm", "q"}, {"norm.key_norm", "k"}}) {
    const std::string other = otherStem + letter + ".weight";
    names.add(first + norm + ".scale", other);
    names.addSpelling(first + norm + ".weight", first + norm + ".scale", other);
  }
}

void addJointAttention(Renaming& names, const std::string& first, const std::string& other) {
  const std::string attention = other + "attn.";
  names.addFused(first + "img_attn.qkv",
                 {attention + "to_q", attention + "to_k", attention + "to_v"});
  names.addFused(first + "txt_attn.qkv",
                 {attention + "add_q_proj", attention + "add_k_proj", attention + "add_v_proj"});
  names.add(first + "img_attn.proj", attention + "to_out.0");
  names.add(first + "txt_attn.proj", attention + "to_add_out");
  addHeadNorms(names, first + "img_attn.", attention + "norm_");
  addHeadNorms(names, first + "txt_attn.", attention + "norm_added_");
}

}  // namespace gesso::mmdit
