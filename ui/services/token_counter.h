#pragma once

#include <QString>
#include <functional>
#include <memory>

#include "engine/graph/graph.h"
#include "engine/text/tokenizers.h"
#include "ui/services/background.h"

namespace gesso::ui {

PromptSyntax syntaxOf(const Node& node);

// Counts a prompt's tokens as CLIP does, off the GUI thread.
class TokenCounter {
 public:
  // `done` gets a line such as "12 / 75 tokens". Of a prompt that changes during a run, the
  // longest.
  void count(const QString& prompt, PromptSyntax syntax,
             const std::function<void(const QString&)>& done);

 private:
  std::unique_ptr<Tokenizers> tokenizers_ = builtinTokenizers();
  Background background_;
};

}  // namespace gesso::ui
