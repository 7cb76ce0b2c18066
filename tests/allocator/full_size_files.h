#pragma once

#include "engine/os/files.h"

namespace gesso::test {

// Writes `folder`/models and `folder`/input with all that the starters ask for, under their names
// and in their stored types. Models are sparse: they have full-size headers and take no disk.
//
// There are also these, for starters that leave the choice open and for mixed jobs:
//   checkpoints       other-sd15
//   controlnet        control_v11p_sd15_canny_fp16
//   diffusion_models  flux1-dev-fp8
//   loras             sd15-N, sdxl-N and flux-N, where N is the rank, 8 or 64; sd15-loha, sdxl-loha
//   upscale_models    RealESRGAN_x4plus
//   input             photo.png, of 1024×1024 with a hole; my-subject, a folder of such
void writeFullSizeFiles(const Path& folder);

}  // namespace gesso::test
