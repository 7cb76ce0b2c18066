#pragma once

#include "engine/models/encoders/language_input.h"
#include "engine/models/encoders/language_model.h"
#include "engine/models/encoders/text_encoder.h"
#include "engine/recognition/encoder_places.h"

namespace gesso {

class VisionTower;

// The tokens at the start of a chat that the model reads, and whose states a family leaves out.
enum class DroppedOpening : std::uint8_t {
  None,
  SystemTurn,  // All before the second <|im_start|>. Nothing if there is only one.
  // The same, and then that marker, or else the only one, with the "user\n" that follows it.
  UpToUsersWords,
};

// How a family has a language model read a prompt. Tokens are spelled as in the vocabulary.
struct LanguageReading {
  std::string startToken;  // If any.
  // Around the prompt, such as a turn of a chat. The family fixes them as its model was trained,
  // since the chat template that comes with a vocabulary may be another model's.
  std::string before;
  std::string after;
  bool takesWholeChats = false;  // A prompt that starts with <|im_start|> then gets neither.
  std::string padToken;  // As in ComfyUI, nothing from the first of these on is attended to.
  std::size_t leastTokens = 1;
  std::size_t tokenMultiple = 1;  // Padding brings the length up to a multiple of this.
  // Later tokens are cut off, with a warning. Without it, a very long prompt is refused.
  std::optional<std::size_t> mostTokens;
  std::optional<std::int64_t> paddingPosition;  // Otherwise the padding counts on from the prompt.
  bool readsWeights = false;                    // Otherwise brackets are text.
  bool dropsWeights = false;     // With `readsWeights`: they leave the text, and change nothing.
  bool readsEmbeddings = false;  // Otherwise they are left out.
  // As LanguageModel numbers them. None means the state after each layer. CLIPSetLastLayer takes
  // the place of a single one.
  std::vector<std::int64_t> states;
  FinalNorm norm = FinalNorm::None;
  DroppedOpening dropped = DroppedOpening::None;
};

// The tokens that a picture became, row by row.
struct PictureSpan {
  std::int64_t length() const { return rows * columns; }

  std::int64_t start = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

struct LanguageOutput {
  // [1, tokens, states · width]: each token's states side by side.
  Tensor sideBySide() const;
  // With the pictures' tokens taken out. Each span then starts where its picture was, and is empty.
  LanguageOutput withoutPictures() const;

  Tensor states;                // [states, tokens, width] on the host.
  std::vector<bool> tokenMask;  // As a Prompt has it.
  std::vector<PictureSpan> pictures;
};

// A language model with its vocabulary and any vision tower, as one of a family's text encoders.
class LanguageEncoder {
 public:
  // `name` is its slot's.
  LanguageEncoder(const EncoderPlace& place, std::string name);

  const LanguageModel& model() const { return model_; }
  EncoderKind kind() const { return place_.kind; }
  const TensorFileHeader& header() const { return *place_.header; }
  const std::string& title() const { return title_; }
  std::int64_t width() const { return model_.width(); }
  const WeightGroup& weights() const { return weights_; }
  bool readsPictures() const { return tower_ != nullptr; }

  std::shared_ptr<const Tokenizer> tokenizer(const Tokenizers& tokenizers,
                                             const TextOptions& options) const;

  LanguageOutput encode(RunContext& run, const Tokenizers& tokenizers, std::string_view prompt,
                        const TextOptions& options, const LanguageReading& reading) const;

  // A text just as it is written, with the options' pictures in it, for the model to continue.
  LanguageInput read(RunContext& run, const Tokenizers& tokenizers, std::string_view text,
                     const TextOptions& options) const;

 private:
  class Tokens;

  LanguageEncoder(const WeightSource& file, const EncoderPlace& place, std::string name);

  LanguageModel model_;
  EncoderPlace place_;
  std::string name_;
  std::string title_;
  std::shared_ptr<const VisionTower> tower_;  // Null if the files have none.
  WeightGroup weights_;
};

}  // namespace gesso
