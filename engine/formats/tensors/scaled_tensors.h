#pragma once

#include "engine/formats/tensors/model_bytes.h"
#include "engine/formats/tensors/tensor_file_header.h"

namespace gesso {

// A quantised safetensors file keeps scales and descriptions beside each weight. This moves them
// into the weight's entry, which takes its logical shape, and drops them from the list. A weight in
// a scheme that Gesso cannot read gets that scheme's name for its type. `file` is null for a model
// in shards. Throws an Error that names the layer if its tensors do not agree.
void foldScales(TensorFileHeader& header, ModelBytes* file);

// Whether its values can be read.
bool isReadable(const TensorEntry& entry);
// The type of the first weight that Gesso cannot read. Empty if it can read them all.
std::string unreadableTypeOf(const TensorFileHeader& header);

}  // namespace gesso
