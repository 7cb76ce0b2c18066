#pragma once

#include <memory>
#include <optional>

#include "engine/sampling/diffusion_model.h"

namespace gesso {

// A ControlNet or an adapter. Only the denoisers of the family that loaded it can run it.
class ControlNetwork {
 public:
  ControlNetwork() = default;
  ControlNetwork(const ControlNetwork&) = delete;
  ControlNetwork& operator=(const ControlNetwork&) = delete;
  virtual ~ControlNetwork() = default;

  // At least one, and all unless it is built on the model that it steers.
  virtual const WeightGroup& weights() const = 0;
  // How many kinds of hint a union ControlNet knows. 0 for any other.
  virtual std::int64_t unionTypes() const { return 0; }
  // Whether it reads Control::keptMask beside its hint.
  virtual bool inpaints() const { return false; }
};

// What a CONTROL_NET wire carries. It is only handles and settings, so a node changes a copy.
class ControlModel {
 public:
  std::shared_ptr<const ControlNetwork> network;
  WeightPatches patches;  // Its own. Those of the model that it steers do not reach it.
  std::optional<std::int64_t> unionType;
};

}  // namespace gesso
