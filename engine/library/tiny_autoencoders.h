#pragma once

#include <array>

#include "engine/library/model_folders.h"

// TAESD comes as two files under vae_approx: NAME_decoder and NAME_encoder.
namespace gesso {

struct TinyAutoencoder {
  const char* name;
  double latentScale;  // Of the model that it was made for, whose latents it takes.
  double latentShift = 0;
};

inline constexpr std::array tinyAutoencoders{
    TinyAutoencoder{"taesd", 0.18215}, TinyAutoencoder{"taesdxl", 0.13025},
    TinyAutoencoder{"taesd3", 1.5305, 0.0609}, TinyAutoencoder{"taef1", 0.3611, 0.1159}};

// `half` is "decoder" or "encoder".
std::optional<Path> findTinyCoder(const ModelFolders& folders, std::string_view name,
                                  std::string_view half);

// As in ComfyUI, each whole pair is also a VAE, under its NAME. Its path is the decoder's.
void addTinyAutoencoders(const ModelFolders& folders, ModelListing& vaes);

}  // namespace gesso
