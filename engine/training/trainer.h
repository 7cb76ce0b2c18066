#pragma once

#include "engine/training/draws.h"
#include "engine/training/optimiser.h"

namespace gesso {

struct TrainingSettings {
  enum class Schedule : std::uint8_t { Constant, Linear, Cosine };

  int steps = 1;
  std::uint64_t seed = 0;
  int accumulation = 1;  // Examples in a step.
  double learningRate = 1e-4;
  Schedule schedule = Schedule::Constant;
  int warmUpSteps = 0;
  double weightDecay = 0.01;
  double longestGradient = 1;  // 0: no clipping.
  double snrGamma = 0;         // Hang et al., 2023. 0: every noise level counts the same.
  double priorWeight = 1;

  // For the step after `stepsDone`, as diffusers' schedules give it.
  double rateAfter(int stepsDone) const;
};

struct StepRecord {
  float loss = 0;
  float learningRate = 0;
  float gradientLength = 0;  // Before clipping.
};

// Teaches a denoiser to take the noise out of a set's latents, a step at a time.
class Trainer {
 public:
  struct Data {
    const TrainingSet& set;
    const TrainingSet* prior = nullptr;  // Ruiz et al., 2023: what the model should go on drawing.
  };

  // All that it is given outlives it. It goes on from `saved` unless that is null.
  Trainer(RunContext& run, const Tokenizers& tokenizers, const Trainee& trainee, Data data,
          const TrainingSettings& settings, const WeightFile* saved = nullptr);

  // The first half of a step, which changes no weight: its loss and gradients. Either may be NaN.
  StepRecord measure();
  // The second half.
  void update(const StepRecord& measured);
  // False during the second half, and for ever if that failed.
  bool isWhole() const { return isWhole_; }

  const std::vector<StepRecord>& history() const { return history_; }
  int stepsDone() const { return static_cast<int>(history_.size()); }
  const Optimiser& optimiser() const { return optimiser_; }
  // In which the trainee's models have the weights learnt so far.
  RunContext& run() { return run_; }

  void writeState(const ByteSink& write) const;

 private:
  Tensor learnFrom(const TrainingSet& set, Draws& draws, std::uint64_t index, double share);

  const Tokenizers& tokenizers_;
  const Trainee& trainee_;
  Data data_;
  TrainingSettings settings_;
  Optimiser optimiser_;
  RunContext run_;
  Draws draws_;
  std::optional<Draws> priorDraws_;
  std::vector<StepRecord> history_;
  // Keeps small gradients from vanishing in fp16. It halves whenever one overflows.
  double lossScale_ = 1;
  bool isWhole_ = true;
  Tensor allowance_;  // In a dry run, for the small buffers of LibTorch's reductions.
};

// Of a file that writeState wrote. Throws an Error if it is no such file.
std::vector<StepRecord> savedHistory(const WeightFile& state);

}  // namespace gesso
