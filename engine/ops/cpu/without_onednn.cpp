#include "engine/ops/cpu/products.h"

// For a build of the engine alone.
namespace gesso::cpu {

std::shared_ptr<const Packing> oneDnnPacking(const Shape&, const Product&, DType) {
  return nullptr;
}
BFloat16Support bfloat16Support() { return BFloat16Support::None; }
std::uint64_t roundedProductCount() { return 0; }

}  // namespace gesso::cpu
