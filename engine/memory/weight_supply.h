#pragma once

#include "engine/planning/splits.h"
#include "engine/weights/weight.h"

namespace gesso {

// What stands behind leases: the memory manager, or in a dry run the tracer.
class WeightSupply {
 public:
  WeightSupply() = default;
  WeightSupply(const WeightSupply&) = delete;
  WeightSupply& operator=(const WeightSupply&) = delete;
  virtual ~WeightSupply() = default;

  virtual void beginBlock() = 0;
  // A weight that is not resident is freed with the last copy of the result.
  virtual Tensor acquire(const Weight& weight, const WeightLayout& layout) = 0;

  // Only a dry run calls these. What happens between the last two stands for `times` of the same.
  virtual void noteMostParts(Split /*split*/, std::int64_t /*parts*/) {}
  virtual std::size_t beginRepeat() { return 0; }
  virtual void endRepeat(std::size_t /*begun*/, std::int64_t /*times*/) {}
};

// Names a weight in one layout, in plans and on the device.
inline std::string keyOf(const WeightDescription& weight, const WeightLayout& layout) {
  return weight.key + ' ' + layout.name();
}

}  // namespace gesso
