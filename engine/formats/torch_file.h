#pragma once

#include "engine/formats/model_bytes.h"
#include "engine/formats/safetensors.h"

namespace gesso {

// From a file's first bytes.
bool looksLikeTorchFile(std::string_view start);

// Lists the tensors in a file that torch.save wrote, in its zip format or the one before that.
SafetensorsHeader readTorchHeader(ModelBytes& file);

}  // namespace gesso
