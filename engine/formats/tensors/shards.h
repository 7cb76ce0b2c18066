#pragma once

#include <vector>

#include "engine/formats/tensors/tensor_file_header.h"

namespace gesso {

// A large model comes as several safetensors files, with a JSON index that lists them.

bool isShardIndex(const Path& path);
// Whether the name is as in model-00001-of-00004.safetensors.
bool isShard(const Path& path);

// The shards lie beside the index. These functions throw an Error if the index is damaged.
std::vector<Path> shardsOf(const Path& index);
TensorFileHeader readShardedHeader(const Path& index);

// Has the files of `more` count as the last shards of `whole`, with `prefix` before their names.
void appendShards(TensorFileHeader& whole, const TensorFileHeader& more, const std::string& prefix);

}  // namespace gesso
