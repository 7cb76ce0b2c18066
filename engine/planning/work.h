#pragma once

#include <cstdint>

namespace gesso {

// What a dry run saw being computed, by the kinds of work that a device has a speed for.
struct Work {
  double matrixFlops = 0;
  double convolutionFlops = 0;
  double attentionFlops = 0;
  double bytes = 0;  // Read and written.
  double operations = 0;
  double busBytes = 0;      // Of feature maps, between the host and the device,
  double scratchBytes = 0;  // and to or from scratch files.
  double fp32Flops = 0;     // Of the three kinds of flop, those on 32-bit numbers.

  void add(const Work& other, double times = 1) {
    matrixFlops += times * other.matrixFlops;
    convolutionFlops += times * other.convolutionFlops;
    attentionFlops += times * other.attentionFlops;
    bytes += times * other.bytes;
    operations += times * other.operations;
    busBytes += times * other.busBytes;
    scratchBytes += times * other.scratchBytes;
    fp32Flops += times * other.fp32Flops;
  }
};

// The bytes of tensors. When the CPU computes, all are the host's.
struct Footprint {
  std::uint64_t device = 0;
  std::uint64_t host = 0;
};

}  // namespace gesso
