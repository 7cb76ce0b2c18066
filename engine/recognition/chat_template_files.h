#pragma once

#include <vector>

#include "engine/recognition/encoder_places.h"

namespace gesso {

// The files that hold a language model's own chat template and its markers, if it lies in a folder
// of its own. None for one of Qwen's, whose chats are laid out as ComfyUI lays them out.
std::vector<Path> chatTemplateFilesOf(EncoderKind kind, const TensorFileHeader& model);

}  // namespace gesso
