#pragma once

#include <optional>
#include <vector>

#include "engine/memory/run_context.h"

namespace gesso {

// Of one attention. Each is [batch, tokens, heads · d].
struct KeysAndValues {
  Tensor keys;
  Tensor values;
};

// What a graph asks of a KeptKeys.
struct KeyKeeping {
  // Where the asked place has no room, the plan keeps nothing.
  enum class Place : std::uint8_t { Any, Device, Host, Nowhere };

  Place place = Place::Any;
  int bits = 0;  // 8 or 4 rounds each number to that many, which changes the result. 0 is exact.
};

// The keys and values, layer by layer, of tokens that are the same at every step, such as those of
// a prompt that never attends to the picture. The plan says where they are kept, if at all
// (Split::Keys). Attention gets the same numbers in each case.
class KeptKeys {
 public:
  KeptKeys(RunContext& run, const KeyKeeping& keeping, std::int64_t headWidth, std::int64_t layers);

  // If not, each step must compute them again, and take them through asIfKept().
  bool keepsAny() const { return keepsAny_; }

  // Keeps the next layer's.
  void add(const KeysAndValues& layer);
  // On the compute device.
  KeysAndValues at(std::size_t layer) const;
  KeysAndValues asIfKept(const KeysAndValues& layer) const;

 private:
  struct Stored {
    Tensor numbers;
    Tensor scales;  // For each head of each token, if the numbers are rounded.
    Shape shape;
    DType dtype = DType::Float32;
  };

  Stored packed(const Tensor& x) const;
  Tensor unpacked(const Stored& stored) const;
  Tensor rotated(const Tensor& x) const;

  Device device_;
  Device place_;
  bool keepsAny_ = true;
  int bits_;
  std::int64_t headWidth_;
  std::int64_t layers_;
  Tensor hadamard_;                     // If the numbers are rounded.
  std::optional<ops::Assembly> block_;  // Of all the numbers, on a GPU.
  std::vector<Stored> stored_;          // Each layer's keys, and then its values.
};

}  // namespace gesso
