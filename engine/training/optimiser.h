#pragma once

#include <unordered_map>

#include "engine/ops/adam.h"
#include "engine/training/tensor_file.h"
#include "engine/training/trainee.h"

namespace gesso {

// The trained weights in fp32, with their gradients and AdamW's moments. The plan says which of
// those wait on the host. All arithmetic is on the device, so that cannot change a bit.
class Optimiser final : public Trainables {
 public:
  // Goes on from `saved` unless that is null.
  Optimiser(RunContext& run, const std::vector<TrainedWeight>& parameters, const WeightFile* saved);

  Tensor valueOf(const WeightDescription& weight) const override;
  void addGradient(const WeightDescription& weight, const Tensor& gradient) override;

  // Undefined if the loss does not depend on that parameter.
  const Tensor& gradientOf(std::size_t parameter) const { return slots_.at(parameter).gradient; }
  // These two wait for the device.
  double gradientLength() const;
  bool isFinite() const;
  void dropGradients();
  // Uses the gradients up.
  void update(const ops::AdamStep& step);

  std::vector<TensorToWrite> weights() const;
  std::vector<TensorToWrite> moments() const;

 private:
  struct Slot {
    std::string name;
    Tensor weight;
    Tensor mean;
    Tensor meanSquare;
    Tensor gradient;
    Tensor squaredLength;  // Of the gradient, on the device.
  };

  Tensor onDevice(const Tensor& x) const { return ops::transfer(x, device_, DType::Float32); }

  Device device_;
  Device gradientsPlace_;
  std::vector<Slot> slots_;
  std::unordered_map<std::string, std::size_t> indices_;  // By the handle's key.
};

}  // namespace gesso
