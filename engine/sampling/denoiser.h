#pragma once

#include <functional>
#include <vector>

#include "engine/core/error.h"
#include "engine/memory/run_context.h"
#include "engine/sampling/conditioning.h"
#include "engine/sampling/site.h"

namespace gesso {

struct AttachedPatch;
struct DiffusionModel;
class ProcessGroup;

// A rectangle of latent cells.
struct Window {
  std::int64_t top = 0;
  std::int64_t left = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
  bool operator==(const Window&) const = default;
};

// This rank's part of a network that is cut between ranks which follow each other.
struct Stage {
  ProcessGroup* processGroup = nullptr;
  int index = 0;
  int count = 1;
  int patches = 1;

  bool isLast() const { return index + 1 == count; }
};

// How one evaluation does a pass.
enum class PassKind : char {
  Skipped = '-',
  Whole = 'W',
  InPatches = 'P',  // Each attends to the later ones' keys and values from the evaluation before.
  Recalled = 'R',   // The blocks are taken to change the tokens as they did the last time.
};

// Prompts that go through the network together. They have the same window and the same controls.
struct PassSetup {
  struct Entry {
    Prompt prompt;
    bool isNegative = false;
  };

  const DiffusionModel& model;  // It outlives the Pass.
  std::vector<Entry> entries;
  Window window;
  Tensor start;        // The whole starting latent: on the host, at the model's scale.
  Tensor repaintMask;  // On the host: [1 or batch, 1, height, width] as `start`, or undefined.
  std::uint64_t seed = 0;
  std::int64_t frames = 1;  // Of each video, if the batch is taken as videos one after another.
  Stage stage;
  std::vector<float> sigmas;  // The levels that the sampler steps through, from first to last.
};

struct PassInput {
  static PassInput at(Tensor x, float sigma, double timestep);

  // The window of some of the batch, scaled for the network: [pictures, channels, height, width]
  // in fp32 on the compute device.
  Tensor x;
  std::int64_t firstPicture = 0;
  float sigma = 0;
  double timestep = 0;
  PassKind kind = PassKind::Whole;
  // Each is [1] in fp32. A pass that can be replayed computes with these, never with the numbers.
  Tensor sigmaOnDevice;
  Tensor timestepOnDevice;
  // Those that are on at this step. A network reaches them through Sites.
  std::vector<const AttachedPatch*> patches;
};

// The network's own output for each entry, shaped and placed as `x`. The run that it is given, like
// the one that prepared it, has the model's LoRAs and merges. A stage before the last gives none.
using Pass = std::function<std::vector<Tensor>(RunContext& run, const PassInput& input)>;

// The parts of a prompt that only some networks read.
enum class Steering : std::uint8_t {
  ReferenceLatents,
  ImagePrompts,
  SourcePicture,  // Of an inpainting, editing or video model.
  DistilledGuidance,
};

// For a prompt that brings a picture to edit to a model without Steering::SourcePicture.
Error unreadPictureToEdit();

// What a model family gives the samplers.
class Denoiser {
 public:
  Denoiser() = default;
  Denoiser(const Denoiser&) = delete;
  Denoiser& operator=(const Denoiser&) = delete;
  virtual ~Denoiser() = default;

  virtual const WeightGroup& weights() const = 0;

  // A node that asks for any other is refused, so that none runs to no effect.
  virtual bool follows(Steering /*steering*/) const { return false; }
  // Where it calls on patches. One that asks for any other site is refused too.
  virtual std::vector<Site> sites() const { return {}; }
  virtual bool canBeTrained() const { return false; }
  // Whether a pass may become a CUDA graph. It must then never wait for the device, and depend on
  // its prompts' tensors and its seed only through device tensors that `prepare` made.
  virtual bool canBeReplayed() const { return false; }
  // The most stages that it can be cut into.
  virtual int mostStages() const { return 1; }
  // Whether the frames of a video must go through it together.
  virtual bool isForVideo() const { return false; }
  // Whether these prompts may go through it as one batch. If their lengths differ, it may repeat
  // them, pad and mask them, or say no and get a pass for each.
  virtual bool canShareAPass(const std::vector<PassSetup::Entry>& entries) const = 0;

  // Does the work that no step changes. Throws an Error if a prompt was made for another model.
  virtual Pass prepare(RunContext& run, const PassSetup& setup) const = 0;
};

}  // namespace gesso
