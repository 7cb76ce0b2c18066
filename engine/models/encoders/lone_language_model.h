#pragma once

#include "engine/models/encoders/language_encoder.h"

namespace gesso {

// A language model that was loaded for no family. It writes text, and encodes no prompt.
class LoneLanguageModel final : public TextEncoder {
 public:
  // `refusal` is what a node that wants a prompt encoded is told.
  LoneLanguageModel(const EncoderPlace& place, Error refusal)
      : encoder_(place, "language_model"), refusal_(std::move(refusal)) {}

  const WeightGroup& weights() const override { return encoder_.weights(); }
  const LanguageEncoder* languageEncoder() const override { return &encoder_; }

  Prompt encode(RunContext& /*run*/, const Tokenizers& /*tokenizers*/, std::string_view /*prompt*/,
                const TextOptions& /*options*/) const override {
    throw Error(refusal_);
  }

 private:
  LanguageEncoder encoder_;
  Error refusal_;
};

}  // namespace gesso
