#pragma once

#include <optional>

#include "engine/recognition/language_models.h"

// llama.cpp keeps a language model's vision tower in a GGUF file of its own, its "mmproj".
namespace gesso {

// Whether models of this kind are published with a vision tower that Gesso runs.
bool comesWithVisionTower(EncoderKind kind);

// As ComfyUI-GGUF finds it: beside the model, with "mmproj" in its name, and the model's name up to
// the stored type. Nothing for a model that is no GGUF file of such a kind.
std::optional<Path> findTowerFile(EncoderKind kind, const TensorFileHeader& model);

// Says what to get, for a model that was given pictures.
Error missingVisionTower(const TensorFileHeader& model);

}  // namespace gesso
