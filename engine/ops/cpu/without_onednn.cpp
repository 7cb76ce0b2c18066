#include <stdexcept>

#include "engine/ops/cpu/products.h"

// For a build of the engine alone. With no packing chosen, the rest is never called.
namespace gesso::cpu {
namespace {

[[noreturn]] void unreachable() { throw std::logic_error("This build has no oneDNN."); }

}  // namespace

std::shared_ptr<const Packing> choosePacking(const Shape&, const Product&) { return nullptr; }
void pack(const float*, const Packing&, void*) { unreachable(); }
std::uint64_t scratchBytes(const Packing&, const Product&) { unreachable(); }
void multiply(const Packing&, const Product&, const Operands&) { unreachable(); }

}  // namespace gesso::cpu
