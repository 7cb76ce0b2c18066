#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "engine/ops/tensor.h"

// Linear layers and convolutions from fp32 to fp32, on weights packed for this processor.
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

struct Operands {
  const void* input;
  const void* weight;
  const void* bias;
  const void* residual;
  void* output;
  void* scratch;
};

// An arrangement of a weight, and the kernels that read it.
class Packing {
 public:
  Packing() = default;
  Packing(const Packing&) = delete;
  Packing& operator=(const Packing&) = delete;
  virtual ~Packing() = default;

  // Up to `rowsAtOnce` rows of the weight, from a multiple of that on.
  virtual void pack(const float* plain, std::int64_t firstRow, void* packed) const = 0;
  virtual std::uint64_t scratchBytes(const Product& product) const = 0;
  virtual void multiply(const Product& product, const Operands& operands) const = 0;

  Shape shape;
  std::uint64_t bytes = 0;
  std::int64_t rowsAtOnce = 0;
  std::string name;  // Equal for equal arrangements of one shape.
};

// Each is null where it has no kernel for this use on this processor.

// Ours: linear layers, and 3×3 convolutions by Winograd's method.
std::shared_ptr<const Packing> panelPacking(const Shape& weight, const Product& product);
// oneDNN's, which depends on the input's size. It rounds both factors to `factors`. It is called
// directly and not through LibTorch, because then it tells every size before anything is allocated.
std::shared_ptr<const Packing> oneDnnPacking(const Shape& weight, const Product& product,
                                             DType factors);

// Instructions that make bf16 worth its rounding.
enum class BFloat16Support : std::uint8_t { None, Vectors, Matrices };
BFloat16Support bfloat16Support();
// How many of this thread's products have rounded their factors to bf16.
std::uint64_t roundedProductCount();

}  // namespace gesso::cpu
