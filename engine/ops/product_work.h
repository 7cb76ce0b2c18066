#pragma once

#include "engine/ops/cudnn_workspace.h"
#include "engine/ops/native.h"

// What a dry run notes of linear layers, convolutions and attention.
namespace gesso {

// noteWork() for a product of numbers of this type, which decides its speed on a GPU.
inline void noteProduct(Work work, DType dtype) {
  if (dtype == DType::Float32)
    work.fp32Flops = work.matrixFlops + work.convolutionFlops + work.attentionFlops;
  noteWork(work);
}

inline cudnn::ConvolutionSizes convolutionSizes(const Shape& input, const Shape& kernel,
                                                const Tensor& output) {
  const auto count = [](std::int64_t number) { return static_cast<std::uint64_t>(number); };
  return {.inputPixels = count(input[0] * input[1] * input[2]),
          .inputChannels = count(kernel[1]),
          .outputPixels = count(output.size(0) * output.size(1) * output.size(2)),
          .outputChannels = count(kernel[0]),
          .kernelPixels = count(kernel[2] * kernel[3]),
          .elementBytes = count(elementBytes(output.dtype()))};
}

}  // namespace gesso
