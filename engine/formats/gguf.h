#pragma once

#include <string>
#include <vector>

#include "engine/formats/model_bytes.h"
#include "engine/formats/safetensors.h"

namespace gesso {

// A text encoder's tensors get transformers' names in place of llama.cpp's. The metadata has the
// file's texts and whole numbers.
SafetensorsHeader readGgufHeader(ModelBytes& file);

// The vocabulary in a language model's file, by id. Empty if it has none.
std::vector<std::string> readGgufTokens(const Path& path);

}  // namespace gesso
