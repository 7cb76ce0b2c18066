#include "engine/ops/offloading.h"

#include "engine/ops/native.h"

namespace gesso::ops {

Tensor movedTo(Device device, const Tensor& x) {
  if (!x.defined() || x.device() == device) return x;
  noteWork({.busBytes = static_cast<double>(x.bytes())});
  return transfer(x, device, x.dtype());
}

}  // namespace gesso::ops
