#pragma once

#include "engine/families/z_image/z_image_block.h"
#include "engine/models/patches/control_patch.h"
#include "engine/recognition/model_files.h"

namespace gesso::z_image {

// Alibaba PAI's Fun ControlNet: blocks like the model's, whose outputs are added after some of the
// model's own. From version 2 on it steers the refiners too, and inpaints.
//
// As in ComfyUI, its blocks attend over the picture's patches alone. In diffusers they also see the
// text and the padding.
class FunControl final : public ControlPatch {
 public:
  class Applied;
  class Stream;

  FunControl(const HeaderPtr& file, Precision precision);

  const WeightGroup& weights() const override { return weights_; }
  // The hint's latent may be followed by a mask and another picture's latent.
  Reads reads() const override {
    return hintChannels_ % 2 == 1 ? Reads::InpaintPicture : Reads::Picture;
  }
  bool fits(const Denoiser& denoiser) const override;
  std::shared_ptr<const SitePatch> following(const Denoiser& denoiser,
                                             PatchHints hints) const override;

 private:
  // Blocks in a row, with a layer that leads into the first and one that leads out of each.
  struct Stack {
    Stack(const WeightSource& source, const char* name, const Block::Sizes& sizes);

    std::vector<Block> blocks;
    std::optional<Standalone<Linear>> entry;  // Version 1's refiners have none, and no outputs.
    std::vector<Standalone<Linear>> outputs;
  };

  FunControl(const WeightSource& source, HeaderPtr file);

  // How many of the model's blocks lie from one output to the next.
  std::size_t spacingIn(std::size_t blocks) const;

  HeaderPtr file_;
  Block::Sizes sizes_;
  std::int64_t hintChannels_;
  Standalone<Linear> hintInput_;
  Stack refiners_;
  Stack layers_;
  bool refinesWithLayers_;  // Version 2.0 was trained so, and its refiners are blank.
  WeightGroup weights_;
};

// On a model. It needs the model's timestep and rotation, and acts among the refiners, where no
// site is. So it has no hooks, and the denoiser runs it.
class FunControl::Applied final : public SitePatch {
 public:
  Applied(std::shared_ptr<const FunControl> network, PatchHints hints)
      : SitePatch(hints.node, {}, hints.range),
        network_(std::move(network)),
        hints_(std::move(hints)) {}

  bool canBeReplayed() const override { return true; }
  // [pictures, patches, width] on the compute device.
  Tensor hintTokens(RunContext& run, const PassSetup& setup, Precision precision) const;

 private:
  friend class Stream;

  Tensor hintLatent(RunContext& run, const PassSetup& setup) const;

  std::shared_ptr<const FunControl> network_;
  PatchHints hints_;
};

// One control's tokens during one evaluation. No prompt changes them, so the entries share them.
// Each of its blocks runs just when the model needs its output.
class FunControl::Stream {
 public:
  // `inputs` has the rotation of the hint's tokens.
  Stream(const Applied& control, Tensor hint, mmdit::BlockInputs inputs)
      : network_(*control.network_),
        strength_(control.hints_.strength),
        tokens_(std::move(hint)),
        inputs_(std::move(inputs)) {}

  // Each is given the picture's tokens as they go into the model's first block of that kind.
  void startRefiners(RunContext& run, const Tensor& image);
  void startLayers(RunContext& run, const Tensor& image);
  // Each gives what to add to the picture's patches after that block, or nothing.
  Tensor afterRefiner(RunContext& run, std::size_t index);
  Tensor afterLayer(RunContext& run, std::size_t index, std::size_t layers);

 private:
  const Stack& refiningStack() const;
  void enter(RunContext& run, const Stack& stack, const Tensor& image);
  Tensor advance(RunContext& run, const Stack& stack, std::size_t index);

  const FunControl& network_;
  double strength_;
  Tensor tokens_;
  mmdit::BlockInputs inputs_;
  std::size_t refined_ = 0;  // How many blocks of the refining stack have run.
};

}  // namespace gesso::z_image
