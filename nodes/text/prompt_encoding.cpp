#include "nodes/text/prompt_encoding.h"

#include <sstream>

#include "engine/jobs/contents/named_files.h"

namespace gesso::nodes::prompt_encoding {

Prompt encode(RunContext& run, NodeCall& call, const Input<Text>& input, const std::string& words,
              TextOptions options) {
  options.findEmbedding = [&](const std::string& name) {
    const Path& path = call.read({FileName::embedding, name}).path();
    return path.empty() ? std::nullopt : std::optional(path);
  };
  if (options.syntax == PromptSyntax::A1111) {
    std::istringstream names(call.read({FileName::embeddingsInPrompt, words}).text().value());
    for (std::string name; std::getline(names, name);) options.bareNames.push_back(name);
  }
  options.modelFolders = call.modelFolders().roots();
  options.warn = [&](const std::string& message) { call.warn(input.name, message); };
  const TextModel& model = call.get(clip);
  if (!options.pictures.empty() && model.encoder->languageEncoder() == nullptr) {
    blaming(clip, [] {
      throw badInput("This text encoder cannot read pictures. Connect a vision-language model.");
    });
  }
  options.lastLayer = model.lastLayer;
  RunContext patched = run.with(model.patches);
  return blaming(input,
                 [&] { return model.encoder->encode(patched, call.tokenizers(), words, options); });
}

Prompt encodeEach(RunContext& run, NodeCall& call, std::initializer_list<Input<Text>> inputs,
                  bool skipsEmpty) {
  TextOptions options;
  options.skipsEmptyTexts = skipsEmpty;
  for (const Input<Text>& input : inputs) {
    // A mistake in one text would otherwise be laid on another.
    blaming(input, [&] { return call.tokenizers().embeddingNames(call.get(input)); });
    options.texts[input.name] = call.get(input);
  }
  return encode(run, call, t5Text, call.get(clipLText), std::move(options));
}

}  // namespace gesso::nodes::prompt_encoding
