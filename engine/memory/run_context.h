#pragma once

#include <atomic>
#include <functional>
#include <stop_token>
#include <vector>

#include "engine/memory/backend.h"
#include "engine/memory/weight_supply.h"
#include "engine/weights/weight_patches.h"

namespace gesso {

class RunContext;
class CapturedPasses;

// The weights that a run is changing. Leases give these in the place of their files'.
class Trainables {
 public:
  Trainables() = default;
  Trainables(const Trainables&) = delete;
  Trainables& operator=(const Trainables&) = delete;
  virtual ~Trainables() = default;

  // In fp32 on the compute device. Undefined for a frozen weight.
  virtual Tensor valueOf(const WeightDescription& weight) const = 0;
  virtual void addGradient(const WeightDescription& weight, const Tensor& gradient) = 0;
};

// Gives one block access to its weights. Each comes to the compute device when it is first asked
// for.
class Lease {
 public:
  // Where the number of rows depends on data, no weight is laid out for one number.
  enum class Rows : std::uint8_t { Fixed, Varying };

  Lease(RunContext& run, const WeightGroup& group, Rows rows = Rows::Fixed)
      : run_(run), group_(group), rows_(rows) {}
  // More weights for the block that `within` is for.
  Lease(const Lease& within, const WeightGroup& group) : Lease(within.run_, group, within.rows_) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() = default;

  // An empty handle, such as an absent bias, gives an undefined tensor.
  Tensor operator[](const Weight& weight) const;
  // A linear layer's or a convolution's weight, laid out for its use on `x`.
  Tensor packedFor(const Weight& weight, const Tensor& x,
                   ops::ConvolutionGeometry geometry = {}) const;

  // x · weightᵀ + bias + residual, of which the last two may be absent. On few rows a compact
  // weight is never expanded whole. Nor is a table, which a language model's head may be.
  Tensor linear(const Weight& weight, const Tensor& x, const Weight& bias = nullptr,
                const Tensor& residual = {}) const;

  // A table's rows at `ids`, which are on the host: [...ids, width].
  Tensor lookUp(const Weight& table, const Tensor& ids) const;
  // The same for a large table, of which few rows are ever read: they come straight from its file,
  // and the table takes no memory. `ids` has one dimension.
  Tensor readRows(const Weight& table, const Tensor& ids) const;
  RunContext& run() const { return run_; }

 private:
  struct Held {
    Weight weight;
    std::string layout;
    Tensor tensor;
  };

  WeightLayout plainLayout(const Weight& weight) const;
  bool staysCompact(const Weight& weight, const WeightLayout& layout) const;
  Tensor forTraining(const Weight& weight, const WeightLayout& layout) const;
  Tensor take(const Weight& weight, const WeightLayout& layout) const;
  Tensor hold(const Weight& weight, const WeightLayout& layout) const;

  RunContext& run_;
  const WeightGroup& group_;
  Rows rows_;
  mutable std::vector<Held> held_;
};

struct RunSettings {
  Compute compute;
  Splits splits;
  std::stop_token stop;
  // Counts the points at which the run could have been cancelled. Heartbeats report it, to tell
  // slow work from a hang.
  std::atomic<std::uint64_t>* blocksStarted = nullptr;
  CapturedPasses* graphs = nullptr;  // If the plan allows them.
};

// Thrown by a node whose 16-bit result is not finite, to be planned and run again in fp32.
class NeedsFullPrecision : public std::exception {};

// All that a model's forward code knows of the run it is in.
class RunContext {
 public:
  RunContext(WeightSupply& weights, RunSettings settings)
      : weights_(weights), settings_(std::move(settings)) {}

  // Every block starts here, so this is also where a cancelled run stops.
  Lease lease(const WeightGroup& group, Lease::Rows rows = Lease::Rows::Fixed);
  void throwIfCancelled() const;
  // Counts as progress for the heartbeat, as lease() does, but takes no lease and never cancels.
  void showLife() const;
  const std::stop_token& stop() const { return settings_.stop; }
  // The same run, for work that other ranks wait for, and that must not stop halfway.
  RunContext uninterrupted() const;
  CapturedPasses* graphs() const { return settings_.graphs; }

  Device device() const { return settings_.compute.device; }
  DType dtype(Precision precision) const { return settings_.compute.dtype(precision); }
  // An input, on the compute device in the type for `precision`.
  Tensor place(const Tensor& x, Precision precision) const {
    return ops::transfer(x, device(), dtype(precision));
  }

  // The same run, in which layers see their weights with these patches and no others.
  RunContext with(const WeightPatches& patches) const;
  const WeightPatches& patches() const { return patches_; }
  // The weight's shape under this run's patches, which may have widened it.
  const Shape& shapeOf(const Weight& weight) const;

  // The same run, in which these are tracked, and the backward pass takes leases of its own.
  RunContext training(Trainables& trainables) const;
  // block(run, x). In training the plan may have it done again on the way back, in place of keeping
  // its activations, so `block` must own what it uses of its caller's.
  Tensor recomputable(Tensor x, const std::function<Tensor(RunContext& run, Tensor x)>& block);

  // How many parts the plan cuts some work into, given that the code can make at most `most`.
  std::int64_t parts(Split split, std::int64_t most);

  // A loop whose rounds after the first all take the same memory and weights, so that a dry run
  // needs only two.
  void repeat(std::int64_t count, const std::function<void(std::int64_t round)>& body);
  // As repeat(), over the range 0 to `whole` in at most `parts` pieces.
  void inPieces(std::int64_t whole, std::int64_t parts,
                const std::function<void(std::int64_t start, std::int64_t length)>& body);

 private:
  friend class Lease;

  WeightSupply& weights_;
  RunSettings settings_;
  WeightPatches patches_;
  Trainables* trainables_ = nullptr;
};

}  // namespace gesso
