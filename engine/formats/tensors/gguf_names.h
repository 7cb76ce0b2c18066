#pragma once

#include <map>
#include <string>

namespace gesso {

// transformers' name for a tensor of a text encoder or a vision tower in a GGUF file with this
// metadata. Any other model's tensors keep their names.
std::string usualNameInGguf(std::string name, const std::map<std::string, std::string>& metadata);

}  // namespace gesso
