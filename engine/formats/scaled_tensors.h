#pragma once

#include "engine/formats/model_bytes.h"
#include "engine/formats/safetensors.h"

namespace gesso {

// Scaled fp8 files keep a number beside each weight. This moves it into the weight's entry, and
// drops the tensors that only describe the scheme.
void foldScales(ModelBytes& file, SafetensorsHeader& header);

}  // namespace gesso
