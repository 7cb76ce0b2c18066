#include <algorithm>

#include "engine/core/json.h"
#include "engine/core/text.h"
#include "engine/sampling/conditioning.h"
#include "nodes/files/file_nodes.h"
#include "nodes/files/stored_tensor.h"

// The file is a safetensors file, as ComfyUI's SaveConditioning writes it.
namespace gesso::nodes {
namespace {

constexpr Input<ModelName> file{.name = "conditioning_name",
                                .tooltip = "An encoded prompt, which needs no text encoder.",
                                .folder = "embeddings"};
constexpr Output<Conditioning> loaded{.name = "CONDITIONING",
                                      .tooltip = "The prompt, for a sampler."};

[[noreturn]] void refuseOption(const Path& path, const std::string& name) {
  throw badInput(
      "{} also holds {}, which Gesso cannot use. Encode the prompt in the graph instead.",
      path.string(), inQuotes(name));
}

// Of any type of number or flag: 0 is all zero bits in each.
std::vector<bool> tokenMaskOf(const Path& path, const TensorEntry& entry) {
  std::vector<char> bytes(entry.bytes);
  readStoredBytes(path, entry, bytes);
  const auto width = std::ssize(bytes) / entry.elements();
  std::vector<bool> mask(entry.elements());
  for (std::int64_t i = 0; i < std::ssize(bytes); ++i) {
    if (bytes[i] != 0) mask[i / width] = true;
  }
  if (std::ranges::count(mask, false) == 0) mask.clear();
  return mask;
}

Prompt readPrompt(const Path& path) {
  const TensorFileHeader header = readTensorFileHeader(path);
  const auto isOneBatchOf = [](const TensorEntry& entry, std::size_t dimensions) {
    return entry.shape.size() == dimensions && entry.shape.front() == 1 && floatTypeOf(entry);
  };
  const TensorEntry* hidden = header.find("conditioning");
  if (hidden == nullptr || !isOneBatchOf(*hidden, 3) || !header.shards.empty()) {
    throw badInput(
        "{} holds no encoded prompt. Choose a file that has a `conditioning` tensor, or write "
        "embedding:NAME in a prompt if this is an embedding.",
        path.string());
  }
  Prompt prompt{.hidden = storedTensor(path, *hidden)};
  for (const auto& [name, entry] : header.tensors) {
    if (name == "pooled_output" && isOneBatchOf(entry, 2)) {
      prompt.pooled = storedTensor(path, entry);
    } else if (name == "attention_mask" && entry.elements() == hidden->shape[1]) {
      prompt.tokenMask = tokenMaskOf(path, entry);
    } else if (&entry != hidden) {
      refuseOption(path, name);
    }
  }
  const auto options = header.metadata.find("conditioning_options");
  if (options == header.metadata.end()) return prompt;
  const Json values = parseJson(options->second, path.string());
  for (const auto& [name, value] : values.items()) {
    if (name != "guidance" || !value.is_number()) refuseOption(path, name);
    prompt.attachments.set(DistilledGuidance{value.get<double>()});
  }
  return prompt;
}

void execute(RunContext& /*run*/, NodeCall& call) {
  call.set(loaded, {{blaming(file, [&] { return readPrompt(call.get(file)); })}});
}

}  // namespace

NodeType conditioningLoader() {
  return {{.id = "ConditioningLoader",
           .title = "Load Conditioning",
           .summary = "Loads a prompt that was encoded earlier.",
           .inputs = {file},
           .outputs = {loaded}},
          execute};
}

}  // namespace gesso::nodes
