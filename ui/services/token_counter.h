#pragma once

#include <QString>
#include <functional>
#include <memory>

#include "engine/text/tokenizers.h"
#include "ui/services/background.h"

namespace gesso::ui {

// Counts a prompt's tokens as CLIP does, off the GUI thread.
class TokenCounter {
 public:
  // `done` gets a line such as "12 / 75 tokens".
  void count(const QString& prompt, const std::function<void(const QString&)>& done);

 private:
  std::unique_ptr<Tokenizers> tokenizers_ = builtinTokenizers();
  Background background_;
};

}  // namespace gesso::ui
