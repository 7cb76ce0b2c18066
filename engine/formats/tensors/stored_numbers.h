#pragma once

#include <vector>

#include "engine/formats/tensors/model_bytes.h"
#include "engine/formats/tensors/tensor_file_header.h"

// For the few small tensors that say something about a model, and are read without LibTorch.
namespace gesso {

// Empty unless the tensor is packed, of a floating-point type, and has at most 65,536 elements.
std::vector<double> readStoredNumbers(ModelBytes& file, const TensorEntry& entry);
std::vector<double> readStoredNumbers(const TensorFileHeader& header, const TensorEntry& entry);

// All of its bytes, which the caller knows to be few.
std::string readStoredBytes(ModelBytes& file, const TensorEntry& entry);
std::string readStoredBytes(const TensorFileHeader& header, const TensorEntry& entry);

}  // namespace gesso
