#pragma once

// The model families, in the order in which messages list them. Each NAME is a folder under
// engine/families and a namespace, which defines `Family family()` in describe/family.cpp and
// `Loaders loaders()` in load.cpp.
// clang-format off
#define GESSO_FOR_EACH_FAMILY(APPLY) \
  APPLY(sd) \
  APPLY(sd3) \
  APPLY(flux) \
  APPLY(hidream) \
  APPLY(qwen_image_21) \
  APPLY(qwen_image) \
  APPLY(z_image) \
  APPLY(flux2) \
  APPLY(flux3) \
  APPLY(krea2) \
  APPLY(anima) \
  APPLY(svd)
// clang-format on
