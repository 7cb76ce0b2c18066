#include "nodes/text/prompt_encoding.h"
#include "nodes/text/text_nodes.h"

namespace gesso::nodes {
namespace {

using namespace prompt_encoding;

constexpr Input<Choice> instruction{
    .name = "system_prompt",
    .tooltip =
        "The sentence that goes first. It asks for quality, or for faithfulness to the prompt.",
    .among = "superior|alignment"};
constexpr auto userText = promptInput("user_prompt", "The prompt.");

// The model was trained with these words.
void execute(RunContext& run, NodeCall& call) {
  const char* task =
      call.get(instruction) == "superior"
          ? "superior images with the superior degree of image-text alignment based on textual "
            "prompts or user prompts"
          : "high-quality images with the highest degree of image-text alignment based on textual "
            "prompts";
  const std::string words = formatted(
      "You are an assistant designed to generate {}. <Prompt Start> {}", task, call.get(userText));
  call.set(conditioning, {{encode(run, call, userText, words)}});
}

}  // namespace

NodeType clipTextEncodeLumina2() {
  return {{.id = "CLIPTextEncodeLumina2",
           .title = "CLIP Text Encode (Lumina 2)",
           .summary = "Encodes a prompt after a fixed instruction.",
           .inputs = {instruction, userText, clip, gessoOnly(asWords)},
           .outputs = {conditioning}},
          execute};
}

}  // namespace gesso::nodes
