#pragma once

#include <optional>
#include <string>

#include "engine/recognition/encoder_places.h"

namespace gesso {

struct StoredLanguageModel {
  // Otherwise it is one part of a checkpoint.
  bool isAlone() const { return !prefix.starts_with("text_encoders."); }

  EncoderKind kind;
  std::string prefix;  // Before transformers' `embed_tokens` and `layers`.
};

// Nothing for a relative whose layers Gesso lacks, such as Gemma.
std::optional<StoredLanguageModel> findLanguageModel(const TensorFileHeader& header);

// Before the `patch_embed` and `blocks` of Qwen's vision tower, if the file has one.
std::optional<std::string> visionTowerPrefix(const TensorFileHeader& header);

// "Qwen3 4B"
std::string titleOf(const StoredLanguageModel& model, const TensorFileHeader& header);

}  // namespace gesso
