#pragma once

#include <map>
#include <memory>
#include <string>

#include "engine/weights/weight.h"

namespace gesso {

// What a LoRA adds to one linear layer: scale · up · down.
struct LowRank {
  Weight down;
  Weight up;
  double scale = 1;
  WeightGroup weights;
};

// By the name of the tensor that each changes. Like a model it is only handles, so it is on no
// device and cannot be left behind on one.
using Adapter = std::map<std::string, LowRank>;

struct AppliedAdapter {
  std::shared_ptr<const Adapter> adapter;
  double strength = 1;
};

// All that has been done to a model's weights, in order. The weights themselves never change.
using WeightPatches = std::vector<AppliedAdapter>;

// Takes `LAYER.lora_down.weight`, `LAYER.lora_up.weight` and `LAYER.alpha` for each linear
// `LAYER.weight` of `model` that the file has them for.
Adapter loadAdapter(const Path& path, const WeightGroup& model);

}  // namespace gesso
