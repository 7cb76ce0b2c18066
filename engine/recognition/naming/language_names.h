#pragma once

#include "engine/recognition/naming/named_tensors.h"

// A language model as a text encoder that LoRAs and merges can change. It has only transformers'
// names, from `embed_tokens`, `layers` and `norm` on. A vision tower and a head are no part of it.
namespace gesso {

// Nothing unless that tensor is a language model's table of tokens.
std::optional<NamedNetwork> languageModelAround(const TensorFileHeader& header,
                                                const std::string& tensor);
bool isLanguageModel(const NamedNetwork& encoder);

// A LoRA's place for a layer, less the modules around `layers` that its trainer put before it.
// Nothing for a place in another kind of encoder.
std::optional<std::string> placeInLanguageModel(const std::string& place);

}  // namespace gesso
