#pragma once

#include <set>

#include "engine/memory/residency.h"
#include "tests/engine/support/edited_graphs.h"

namespace gesso::test {

// Runs on the CPU, and notes the tensors that are read.
class WatchedRun final : public WeightSupply {
 public:
  void beginBlock() override { weights_.beginBlock(); }
  Tensor acquire(const Weight& weight, const WeightLayout& layout) override {
    read.insert(weight->parts.begin(), weight->parts.end());
    return weights_.acquire(weight, layout);
  }
  RunContext context() { return {*this, {backend_->compute()}}; }

  std::set<std::string> read;

 private:
  std::unique_ptr<Backend> backend_ = openCpuBackend();
  Residency weights_{*backend_};
};

}  // namespace gesso::test
