#include <algorithm>
#include <array>
#include <tuple>

#include "engine/core/text.h"
#include "engine/recognition/naming/language_names.h"
#include "engine/recognition/naming/renaming.h"

// The first naming is transformers', and the other OpenCLIP's.
namespace gesso {
namespace {

constexpr std::array thirds{"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"};

NamedNetwork bodyOf(const TensorFileHeader& header, const std::string& prefix, bool isOpenClip) {
  Renaming names(header, prefix, !isOpenClip);
  names.add("embeddings.token_embedding", "token_embedding");
  names.add("embeddings.position_embedding.weight", "positional_embedding");
  names.add("final_layer_norm", "ln_final");
  for (int i = 0;; ++i) {
    const std::string first = formatted("encoder.layers.{}", i);
    const std::string other = formatted("transformer.resblocks.{}", i);
    if (!names.has(first, other)) return names.network();
    for (const auto& [part, otherPart] : {Places{".layer_norm1", ".ln_1"},
                                          {".layer_norm2", ".ln_2"},
                                          {".mlp.fc1", ".mlp.c_fc"},
                                          {".mlp.fc2", ".mlp.c_proj"},
                                          {".self_attn.out_proj", ".attn.out_proj"}})
      names.add(first + part, other + otherPart);
    for (const char* third : thirds) {
      for (const std::string kind : {"weight", "bias"})
        names.add(formatted("{}.{}.{}", first, third, kind), other + ".attn.in_proj_" + kind);
    }
  }
}

NamedNetwork encoderAt(const TensorFileHeader& header, const std::string& prefix, bool isOpenClip) {
  NamedNetwork network;
  for (NamedTensor& tensor : bodyOf(header, prefix, isOpenClip).tensors) {
    tensor.name = "text_model." + tensor.name;
    if (tensor.name.ends_with("token_embedding.weight")) network.promptWidth = tensor.columns();
    if (!isOpenClip || tensor.stored.find(".in_proj_") == std::string::npos) {
      network.tensors.push_back(std::move(tensor));
    } else if (tensor.rows() % 3 == 0) {
      // It has the name that was added last.
      for (int i = 0; i < 3; ++i) {
        NamedTensor& third = network.tensors.emplace_back(tensor);
        third.name = replaceAll(tensor.name, thirds.back(), thirds.at(i));
        third.shape.front() /= 3;
        third.third = i;
      }
    }
  }
  // The rest lies beside transformers' text_model, not in it.
  constexpr std::string_view body = "text_model.";
  const std::string root =
      prefix.substr(0, prefix.size() - (prefix.ends_with(body) ? body.size() : 0));
  for (const std::string name : {"text_projection.weight", "text_projection", "logit_scale"}) {
    const TensorEntry* entry = header.find(root + name);
    if (entry == nullptr || !holdsWeights(*entry)) continue;
    NamedTensor tensor{&header, root + name, name, name.substr(0, name.find('.')), entry->shape};
    if (name == "text_projection") {
      if (tensor.shape.size() != 2 || network.find(name + ".weight") != nullptr) continue;
      tensor.name += ".weight";
      std::swap(tensor.shape[0], tensor.shape[1]);
      tensor.isTransposed = true;
    }
    network.tensors.push_back(std::move(tensor));
  }
  return network;
}

constexpr std::string_view t5Telltale = "encoder.block.0.layer.0.SelfAttention.q.weight";

// It has only transformers' names.
NamedNetwork t5At(const TensorFileHeader& header, const std::string& prefix) {
  Renaming names(header, prefix, true);
  for (const char* place : {"encoder", "shared"}) names.add(place, place);
  NamedNetwork network = names.network();
  network.promptWidth = network.find(t5Telltale)->columns();
  return network;
}

}  // namespace

bool isT5(const NamedNetwork& encoder) { return encoder.find(t5Telltale) != nullptr; }

std::vector<NamedNetwork> findTextEncoders(const TensorFileHeader& header) {
  constexpr std::size_t mostEncoders = 8;
  std::vector<NamedNetwork> encoders;
  for (const auto& [name, entry] : header.tensors) {
    if (name.ends_with(t5Telltale) && holdsWeights(entry) && encoders.size() < mostEncoders) {
      const std::string prefix = name.substr(0, name.size() - t5Telltale.size());
      encoders.push_back(t5At(header, prefix));
    }
    if (encoders.size() == mostEncoders) break;
    if (std::optional<NamedNetwork> language = languageModelAround(header, name))
      encoders.push_back(std::move(*language));
    std::string_view table = "embeddings.token_embedding.weight";
    const bool isOpenClip = !name.ends_with(table);
    if (isOpenClip) table = "token_embedding.weight";
    if (!name.ends_with(table) || !holdsWeights(entry) || encoders.size() == mostEncoders) continue;
    encoders.push_back(encoderAt(header, name.substr(0, name.size() - table.size()), isOpenClip));
  }
  return encoders;
}

void sortTextEncoders(std::vector<NamedNetwork>& encoders) {
  std::ranges::stable_sort(encoders, {}, [](const NamedNetwork& encoder) {
    return std::tuple(isLanguageModel(encoder), isT5(encoder), encoder.promptWidth);
  });
}

}  // namespace gesso
