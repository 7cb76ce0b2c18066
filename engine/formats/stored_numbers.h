#pragma once

#include <vector>

#include "engine/formats/model_bytes.h"
#include "engine/formats/safetensors.h"

// For the few small tensors that say something about a model, and are read without LibTorch.
namespace gesso {

// Empty unless the tensor is packed, of a floating-point type, and has at most 65,536 elements.
std::vector<double> readStoredNumbers(ModelBytes& file, const TensorEntry& entry);
std::vector<double> readStoredNumbers(const SafetensorsHeader& header, const TensorEntry& entry);

}  // namespace gesso
