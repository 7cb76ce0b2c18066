#pragma once

#include "engine/models/mmdit/patches.h"
#include "engine/models/mmdit/stream.h"

// The layers before the first block and after the last.
namespace gesso::qwen_image {

inline constexpr auto patchOrder = mmdit::PatchOrder::ByChannel;

// With its corner at 0, 0.
inline mmdit::PatchGrid gridOf(const Window& window) {
  return {mmdit::patchesAlong(window.height), mmdit::patchesAlong(window.width)};
}

// What no step of a pass changes.
struct Context {
  Tensor text;                // [entries, tokens, width]
  mmdit::BlockInputs inputs;  // Without a condition, and with a mask for each entry.

  // For a batch of that many pictures under each entry.
  mmdit::BlockInputs inputsFor(Tensor condition, std::int64_t pictures) const;
};

// Makes the blocks' inputs. The model has one, and so has each of InstantX's ControlNets.
class Embedder {
 public:
  explicit Embedder(const WeightSource& source);

  Precision precision() const { return precision_; }
  std::int64_t width() const { return width_; }
  std::int64_t latentChannels() const { return latentChannels_; }
  bool isLayered() const { return !layeredTable_.empty(); }

  // `grids` are the picture's and then any others', each with its corner where it would lie if
  // they were not centred.
  Context prepare(RunContext& run, const PassSetup& setup,
                  const std::vector<mmdit::PatchGrid>& grids) const;
  Tensor tokensOf(RunContext& run, const Tensor& patches) const;
  // BlockInputs::condition, [1, 1, width], from mmdit::embeddedTime() or its like.
  Tensor conditionOf(RunContext& run, const Tensor& time) const;

 private:
  ops::Rotation rotationFor(RunContext& run, std::int64_t textTokens,
                            const std::vector<mmdit::PatchGrid>& grids) const;

  Precision precision_;
  std::int64_t width_;
  std::int64_t headWidth_;
  std::int64_t textWidth_;
  std::int64_t latentChannels_;
  std::array<std::int64_t, 3> rotaryAxes_;
  Standalone<RmsNorm> textNorm_;
  Standalone<Linear> text_;
  Standalone<Linear> image_;
  Standalone<Perceptron> time_;
  WeightGroup layeredTable_;  // Its first row, added to the time, asks for layers.
};

// Back to patches. Its modulation has the scale before the shift.
class FinalLayer {
 public:
  FinalLayer(const WeightSource& source, std::int64_t width, std::int64_t outputs)
      : modulator_(source / "norm_out.linear", width, 2),
        output_(source / "proj_out", width, outputs) {}

  Tensor forward(const Lease& lease, const Tensor& x, const Tensor& condition) const;

 private:
  mmdit::Modulator modulator_;
  Linear output_;
};

}  // namespace gesso::qwen_image
