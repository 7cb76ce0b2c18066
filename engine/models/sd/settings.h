#pragma once

#include <optional>

#include "engine/models/clip/clip_text_model.h"
#include "engine/models/model_files.h"
#include "engine/models/sd/sd_denoiser.h"

namespace gesso::sd {

// All that tensor shapes cannot tell, from a checkpoint's metadata or a folder's configs.
struct Settings {
  UNetConfig unet;
  ClipConfig clip;
  std::optional<Prediction> prediction;  // Nothing if only the weights can tell.
  Betas betas{.first = 0.00085, .last = 0.012};
  double latentScale = 0.18215;
  std::int64_t vaeGroups = 32;
};

// Throws an Error for a setting that Gesso cannot follow. It needs no LibTorch, so `gesso check`
// finds those too.
Settings readSettings(const ModelFiles& files);

}  // namespace gesso::sd
