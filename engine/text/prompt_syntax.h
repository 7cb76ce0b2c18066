#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gesso {

struct PromptSegment {
  std::string text;
  double weight = 1;
};

struct ParsedPrompt {
  std::vector<PromptSegment> segments;
  std::vector<std::string> embeddings;
};

// ComfyUI's syntax, with its treatment of unbalanced brackets: `(x)` multiplies the weight by 1.1,
// `(x:1.3)` sets it, `\(` is a bracket, and `embedding:name` names an embedding.
ParsedPrompt parsePrompt(std::string_view prompt);

}  // namespace gesso
