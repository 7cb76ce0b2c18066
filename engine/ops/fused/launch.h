#pragma once

#include <c10/util/BFloat16.h>

#include <variant>
#include <vector>

#include "engine/ops/fused/coded_rows.h"
#include "engine/ops/fused/dequantisers.h"
#include "engine/ops/fused/kernels.h"
#include "engine/ops/fused/stored_rows.h"
#include "engine/ops/types/tensor_types.h"

// How a device runs the fused kernels.
namespace gesso::fused {

struct Launch {
  struct Memory {
    void* start;
    std::size_t bytes;
  };

  std::variant<Geglu, ModulatedNorm, RotatedNorm, SumStretches, MeasureChannels, FoldGroups,
               ScaleChannels, ScaleFloat8, Dequantise, ExpandCodes, MultiplyNumbers, RotateInput,
               MultiplyCodes>
      kernel;
  DType dtype;
  std::vector<Memory> memory;  // All that it may touch.

  // Calls Runner::run<T>(kernel).
  template <typename Runner>
  void on() const {
    std::visit(
        [this](const auto& held) {
          if (dtype == DType::Float32) Runner::template run<float>(held);
          if (dtype == DType::Float16) Runner::template run<c10::Half>(held);
          if (dtype == DType::BFloat16) Runner::template run<c10::BFloat16>(held);
        },
        kernel);
  }
};

// Queues it with the device's other computing, or throws.
using Launcher = void (*)(const Launch& launch);

// A backend calls this as it opens. The kernels are then checked again on that device.
void setLauncher(Device::Kind kind, Launcher launcher);

// Runs a kernel on the CPU, with a GPU's order of sums.
void runOnCpu(const Launch& launch);

}  // namespace gesso::fused
