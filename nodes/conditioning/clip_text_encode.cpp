#include "engine/core/text.h"
#include "engine/models/text_encoder.h"
#include "nodes/conditioning/conditioning_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Text> text{
    .name = "text",
    .tooltip = "The prompt, of any length. (word) stresses a word, and (word:1.3) sets its weight.",
    .multiline = true};
constexpr Input<TextModel> clip{.name = "clip",
                                .tooltip = "The text encoder of the model that will sample."};
constexpr Output<Conditioning> conditioning{.name = "CONDITIONING",
                                            .tooltip = "The prompt as the model reads it."};

void execute(RunContext& run, NodeCall& call) {
  const Tokenizers& tokenizers = call.context().tokenizers;
  for (const std::string& name :
       blaming(text, [&] { return tokenizers.embeddingNames(call.get(text)); })) {
    call.warn(text.name,
              formatted("Gesso does not load embeddings, so {} is left out of the prompt.",
                        inQuotes(name)));
  }
  RunContext patched = run.with(call.get(clip).patches);
  call.set(conditioning, {{call.get(clip).encoder->encode(patched, tokenizers, call.get(text))}});
}

}  // namespace

NodeType clipTextEncode() {
  return {{.id = "CLIPTextEncode",
           .title = "CLIP Text Encode",
           .summary = "Encodes a prompt for the sampler.",
           .inputs = {text, clip},
           .outputs = {conditioning}},
          execute};
}

}  // namespace gesso::nodes
