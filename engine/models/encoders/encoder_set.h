#pragma once

#include <map>
#include <variant>

#include "engine/models/encoders/clip_text_model.h"
#include "engine/models/encoders/language_encoder.h"
#include "engine/models/encoders/t5_encoder.h"
#include "engine/models/encoders/text_encoder.h"
#include "engine/recognition/encoder_places.h"

namespace gesso {

// The text encoders that a family declares, by their slots' names. Any may be absent. The family's
// subclass says how each reads the prompt, and combines their outputs.
class EncoderSet : public TextEncoder {
 public:
  // `projectsClipL`: whether CLIP-L's pooled output goes through its projection, if it has one.
  explicit EncoderSet(const EncoderPlaces& places, bool projectsClipL = false);

  const WeightGroup& weights() const final { return weights_; }

  Prompt encode(RunContext& run, const Tokenizers& tokenizers, std::string_view prompt,
                const TextOptions& options) const final;

  const LanguageEncoder* languageEncoder() const final;

 protected:
  // One prompt on its way through them. Every result is on the host.
  struct Request {
    // The encoder's own text, or else the prompt.
    std::string_view textFor(const std::string& encoder) const {
      return options.textFor(encoder, prompt);
    }
    bool skips(const std::string& encoder) const {
      return options.skipsEmptyTexts && textFor(encoder).empty();
    }

    RunContext& run;
    const Tokenizers& tokenizers;
    std::string_view prompt;
    const TextOptions& options;
  };

  struct T5Reading {
    std::size_t leastTokens;
    std::size_t mostTokens = SIZE_MAX;
    bool masksPadding = false;
  };

  virtual Prompt combine(const Request& request) const = 0;

  bool has(const std::string& encoder) const { return encoders_.contains(encoder); }
  std::int64_t widthOf(const std::string& encoder) const;

  // The outputs of the family's CLIPs, in its order and of one length. An absent one has no hidden
  // state, and a pool of zeros.
  std::vector<ClipTextModel::Output> encodeClips(const Request& request, bool wantsHidden) const;
  // With the end token and no padding. It needs no T5 model.
  static TokenChunk t5Tokens(const Request& request, const std::string& encoder,
                             std::size_t mostTokens = SIZE_MAX);
  // [1, tokens, width]
  Tensor encodeT5(const Request& request, const std::string& encoder,
                  const T5Reading& reading) const;
  LanguageOutput encodeLanguage(const Request& request, const std::string& encoder,
                                const LanguageReading& reading) const;

 private:
  using Encoder = std::variant<ClipTextModel, T5Encoder, LanguageEncoder>;

  // Null if it is absent.
  const ClipTextModel* clipIn(const EncoderSlot& slot) const;

  std::vector<EncoderSlot> slots_;
  std::map<std::string, Encoder> encoders_;
  WeightGroup weights_;
};

}  // namespace gesso
