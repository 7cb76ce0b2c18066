#include "engine/recognition/naming/causal_vae_names.h"
#include "engine/recognition/naming/renaming.h"

// The first naming is that of the original code, and the other diffusers'.
namespace gesso {
namespace {

void addVaeResidual(Renaming& names, const std::string& first, const std::string& other) {
  names.add(first, other);
  names.add(first + ".nin_shortcut", other + ".conv_shortcut");
}

void addCoder(Renaming& names, const std::string& coder, const std::string& way) {
  names.add(coder, coder);
  names.add(coder + ".norm_out", coder + ".conv_norm_out");
  addVaeResidual(names, coder + ".mid.block_1", coder + ".mid_block.resnets.0");
  addVaeResidual(names, coder + ".mid.block_2", coder + ".mid_block.resnets.1");
  for (const auto& [first, other] : {Places{"norm", "group_norm"},
                                     {"q", "query"},
                                     {"k", "key"},
                                     {"v", "value"},
                                     {"proj_out", "proj_attn"},
                                     {"q", "to_q"},
                                     {"k", "to_k"},
                                     {"v", "to_v"},
                                     {"proj_out", "to_out.0"}})
    names.add(coder + ".mid.attn_1." + first, coder + ".mid_block.attentions.0." + other);
  const auto firstLevel = [&](int i) { return formatted("{}.{}.{}.", coder, way, i); };
  const auto otherLevel = [&](int i) { return formatted("{}.{}_blocks.{}.", coder, way, i); };
  int levels = 0;
  while (names.has(firstLevel(levels) + "block", otherLevel(levels) + "resnets")) ++levels;
  for (int i = 0; i < levels; ++i) {
    // The original decoder numbers its levels from the picture's end.
    const std::string first = firstLevel(way == "up" ? levels - 1 - i : i);
    const std::string other = otherLevel(i);
    names.add(first + way + "sample", other + way + "samplers.0");
    for (int j = 0;; ++j) {
      const std::string block = formatted("{}block.{}", first, j);
      const std::string otherBlock = formatted("{}resnets.{}", other, j);
      if (!names.has(block, otherBlock)) break;
      addVaeResidual(names, block, otherBlock);
    }
  }
}

}  // namespace

std::optional<NamedNetwork> findVae(const TensorFileHeader& header) {
  for (const std::string prefix : {"first_stage_model.", "vae.", ""}) {
    if (header.find(prefix + "decoder.conv_in.weight") == nullptr) continue;
    // The names of those with layers along time are not listed.
    if (header.hasPrefix(prefix + "decoder.time_conv_out.") || holdsCausalVae(header, prefix))
      break;
    Renaming names(header, prefix, header.hasPrefix(prefix + "decoder.mid."));
    names.add("quant_conv", "quant_conv");
    names.add("post_quant_conv", "post_quant_conv");
    addCoder(names, "encoder", "down");
    addCoder(names, "decoder", "up");
    NamedNetwork network = names.network();
    // diffusers has linear layers where the original has 1×1 convolutions.
    for (NamedTensor& tensor : network.tensors) {
      if (tensor.shape.size() == 2) tensor.shape.resize(4, 1);
    }
    return network;
  }
  return std::nullopt;
}

}  // namespace gesso
