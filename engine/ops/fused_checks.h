#pragma once

#include <string>
#include <vector>

#include "engine/ops/tensor.h"

// Which fused operators a device may use.
namespace gesso::fused {

enum class Operator : std::uint8_t {
  GroupNorm,
  Geglu,
  ModulatedNorm,
  RotatedNorm,
  Dequantise,
  ExpandCodes,
  OneRowProduct
};

// The first time that it is asked, even in a dry run, it compares the operator with its plain form
// on that device. One that disagrees, or cannot be launched, is not used there again.
bool isTrusted(Operator which, Device device, DType dtype);

// Disables the fused operators for the rest of this process, on every device.
void turnOff();

// A warning for each operator that was dropped since the last call.
std::vector<std::string> takeWarnings();

// The operator's results on some fixed inputs: aligned and not, whole and sliced.
std::vector<Tensor> probe(Operator which, Device device, DType dtype);

// Runs a kernel with the device's launcher.
struct Launch;
void launch(Device device, const Launch& launch);

}  // namespace gesso::fused
