#pragma once

#include <map>
#include <memory>
#include <optional>
#include <typeindex>
#include <vector>

#include "engine/ops/tensor.h"

namespace gesso {

// What nodes attach to a prompt for a model to read: at most one value of each type. Any struct
// will do, so a family can define its own. One that holds tensors lists them in tensors().
class Attachments {
 public:
  // Null if there is none.
  template <typename Value>
  const Value* find() const {
    const auto found = entries_.find(typeid(Value));
    return found == entries_.end() ? nullptr : static_cast<const Value*>(found->second.value.get());
  }

  // The attached value, or else one with the type's defaults.
  template <typename Value>
  Value orDefault() const {
    const auto* value = find<Value>();
    return value != nullptr ? *value : Value{};
  }

  template <typename Value>
  void set(Value value) {
    Entry entry;
    if constexpr (requires { value.tensors(); }) entry.tensors = value.tensors();
    entry.value = std::make_shared<const Value>(std::move(value));
    entries_.insert_or_assign(typeid(Value), std::move(entry));
  }

  std::vector<Tensor> tensors() const;

 private:
  struct Entry {
    std::shared_ptr<const void> value;
    std::vector<Tensor> tensors;
  };

  std::map<std::type_index, Entry> entries_;
};

// For a model that was distilled to take the strength of guidance as an input.
struct DistilledGuidance {
  std::optional<double> scale = 3.5;  // Nothing turns that input off.
};

// Micro-conditioning (Podell et al., 2023), in pixels. A size that is left out is the latent's.
struct SizeConditioning {
  std::optional<double> width;
  std::optional<double> height;
  double cropLeft = 0;
  double cropTop = 0;
  std::optional<double> targetWidth;
  std::optional<double> targetHeight;
  std::optional<double> aestheticScore;
};

// For a model that sets a picture in motion.
struct MotionConditioning {
  double framesPerSecond = 6;
  double motionBucket = 127;
  double noiseAugmentation = 0;
};

}  // namespace gesso
