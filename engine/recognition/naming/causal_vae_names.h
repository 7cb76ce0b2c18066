#pragma once

#include <string>

#include "engine/formats/tensors/tensor_file_header.h"

namespace gesso {

// Whether a causal autoencoder lies under `prefix`, in the original names or diffusers'.
inline bool holdsCausalVae(const TensorFileHeader& header, const std::string& prefix) {
  return header.find(prefix + "decoder.middle.0.residual.0.gamma") != nullptr ||
         header.find(prefix + "decoder.mid_block.resnets.0.norm1.gamma") != nullptr;
}

}  // namespace gesso
