#pragma once

#include <string>
#include <string_view>

#include "engine/formats/tensors/tensor_file_header.h"

namespace gesso {

// The `type` that ComfyUI's loader of one text encoder goes by. For most published language models
// that is their own family's, whichever was chosen.
std::string typeInEffect(const TensorFileHeader& encoder, std::string_view chosen);

}  // namespace gesso
