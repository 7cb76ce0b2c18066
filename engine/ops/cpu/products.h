#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "engine/ops/tensor.h"

// fp32 linear layers and convolutions on weights packed for this processor. oneDNN is called
// directly and not through LibTorch, because then it tells every size before anything is allocated.
namespace gesso::cpu {

// One use of a weight.
struct Product {
  Shape input;  // [rows, in], or [batch, height, width, in] for a convolution.
  std::int64_t stride = 1;
  std::int64_t padding = 0;
  bool hasBias = false;
  bool hasResidual = false;
  auto operator<=>(const Product&) const = default;
};

struct Packing {
  struct Native;

  Shape shape;
  std::uint64_t bytes = 0;
  std::string name;  // Equal for equal arrangements of one shape.
  std::shared_ptr<const Native> native;
};

struct Operands {
  const void* input;
  const void* weight;
  const void* bias;
  const void* residual;
  void* output;
  void* scratch;
};

// The best arrangement depends on the input's size. Null where the plain operator must do.
std::shared_ptr<const Packing> choosePacking(const Shape& weight, const Product& product);
void pack(const float* plain, const Packing& packing, void* packed);

std::uint64_t scratchBytes(const Packing& packing, const Product& product);
void multiply(const Packing& packing, const Product& product, const Operands& operands);

}  // namespace gesso::cpu
