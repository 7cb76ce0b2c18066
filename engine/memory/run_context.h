#pragma once

#include <stop_token>
#include <vector>

#include "engine/memory/weight_cache.h"
#include "engine/weights/weight.h"

namespace gesso {

// One block's weights on the compute device, for as long as the lease lives.
class Lease {
 public:
  Lease(WeightCache& cache, const WeightGroup& group);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() = default;

  // An empty handle, such as an absent bias, gives an undefined tensor.
  Tensor operator[](const Weight& weight) const;

 private:
  const WeightGroup& group_;
  std::vector<Tensor> tensors_;
};

// All that a model's forward code knows of the run it is in.
class RunContext {
 public:
  // `blocksStarted` counts the points at which the run could have been cancelled: its sign of life.
  explicit RunContext(WeightCache& weights, std::stop_token stop = {},
                      std::atomic<std::uint64_t>* blocksStarted = nullptr)
      : weights_(weights), stop_(std::move(stop)), blocksStarted_(blocksStarted) {}

  // Every block starts here, so this is also where a cancelled run stops.
  Lease lease(const WeightGroup& group);
  void throwIfCancelled() const;

  Device device() const { return weights_.compute().device; }
  DType dtype(Precision precision) const { return weights_.compute().dtype(precision); }
  // An input, on the compute device in the type for `precision`.
  Tensor place(const Tensor& x, Precision precision) const {
    return ops::transfer(x, device(), dtype(precision));
  }

 private:
  WeightCache& weights_;
  std::stop_token stop_;
  std::atomic<std::uint64_t>* blocksStarted_;
};

}  // namespace gesso
