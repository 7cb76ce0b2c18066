#pragma once

#include <string>
#include <vector>

#include "engine/core/json.h"
#include "engine/formats/tensors/coding.h"
#include "engine/formats/tensors/model_bytes.h"

namespace gesso {

// A weight and the tensors beside it, while a reader folds them into the weight's entry. A `role`
// is what follows the layer's name in a tensor's.
class QuantisedLayer {
 public:
  // `prefix` is empty or ends with a dot. `file` is null for a model in shards.
  QuantisedLayer(TensorFileHeader& header, ModelBytes* file, std::string prefix);

  const TensorFileHeader& header() const { return header_; }
  const std::string& prefix() const { return prefix_; }
  TensorEntry& weight() const { return weight_; }
  const TensorEntry* find(std::string_view role) const;

  // Each of these throws damaged() if the tensor is missing or is not as described.
  const TensorEntry& take(std::string_view role);
  float takeNumber(std::string_view role);
  // With this many numbers. `bytesAs` is how to read a tensor of bytes, if it may be one.
  Coding::Side takeSide(std::string_view role, std::int64_t count, std::string_view bytesAs = "");
  // A JSON object that is stored as bytes. A file that has only its header, and zeros for its
  // tensors, gives an empty one.
  Json takeDescription(std::string_view role);
  // Whether a small tensor is all zeros.
  bool takeBlank(std::string_view role);
  // A positive number in a description.
  std::int64_t setting(const Json& description, const char* key, std::int64_t usual) const;

  // The weight becomes a matrix of `rows`, which may be fewer than are stored.
  void become(std::string_view type, Coding coding, std::int64_t rows);
  // The weight's type becomes a name that Gesso cannot read, and the other tensors stay.
  void refuse(std::string name);
  Error damaged(std::string_view what) const;

  // The tensors that have no further use.
  const std::vector<std::string>& taken() const { return taken_; }

 private:
  std::string bytesOf(TensorEntry entry, std::uint64_t most) const;

  TensorFileHeader& header_;
  ModelBytes* file_;
  std::string prefix_;
  TensorEntry& weight_;
  std::vector<std::string> taken_;
};

// False if the layer is not in one of that library's types.
bool readBitsandbytesLayer(QuantisedLayer& layer);
// ComfyUI's types, and weights that only have a scale. `described` is the layer's entry in the
// file's metadata, or null.
void readScaledLayer(QuantisedLayer& layer, const Json* described);

}  // namespace gesso
