#pragma once

#include <string_view>
#include <vector>

#include "engine/library/model_folders.h"
#include "engine/recognition/encoder_places.h"

// A language model's vocabulary is large and under its makers' licence, so it is not built in: it
// is a file of the user's that the encoder needs.
namespace gesso {

struct VocabularyNeed {
  const char* title;        // "Qwen's vocabulary"
  const char* folder;       // Under tokenizers/ in a models folder.
  const char* download;     // Its entry in the catalogue.
  const char* comfyFolder;  // Where ComfyUI has it, under comfy/text_encoders. May be empty.
  const char* olderFile;    // What serves in place of a tokenizer.json.
};

// Whether the loaders of models in this folder use their text encoders, and so their vocabularies.
inline bool givesTextEncoders(std::string_view folder) {
  return folder == "text_encoders" || folder == "checkpoints" || folder == "diffusers";
}

// Null for an encoder whose vocabulary is built in.
const VocabularyNeed* vocabularyNeedOf(EncoderKind kind);
// Null for any other entry of the catalogue.
const VocabularyNeed* vocabularyNeedServedBy(std::string_view download);

// The files of the first that there is, with the chief one first: in the model's file itself, with
// a folder's weights, under tokenizers/, or in the ComfyUI that a models folder belongs to. None if
// there is none.
std::vector<Path> findVocabulary(const VocabularyNeed& need, const TensorFileHeader& model,
                                 const ModelFolders& folders);
// For a model that is not there yet, in the last two of those places.
std::vector<Path> findVocabulary(const VocabularyNeed& need, const ModelFolders& folders);

// Says what to get, and where to put it.
Error missingVocabulary(const VocabularyNeed& need, const TensorFileHeader& model);

}  // namespace gesso
