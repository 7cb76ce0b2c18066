#include "engine/families/sd3/describe/family.h"
#include "engine/families/sd3/sd3_control.h"
#include "engine/models/encoders/encoder_set.h"
#include "engine/models/loading/flow_model.h"
#include "engine/ops/arithmetic.h"

namespace gesso::sd3 {
namespace {

class Sd3Denoiser final : public mmdit::TransformerDenoiser {
 public:
  explicit Sd3Denoiser(const WeightSource& source)
      : network_(source),
        last_(source / "final_layer", network_.width()),
        weights_(source.group()) {
    if (!network_.readsText()) throw source.error("its blocks have no part for the prompt");
  }

  std::int64_t latentChannels() const { return last_.layer().latentChannels(); }
  const WeightGroup& weights() const override { return weights_; }
  bool canBeReplayed() const override { return true; }
  std::size_t blocks() const override { return network_.blocks(); }
  std::optional<std::size_t> doubleBlocks() const override { return blocks(); }
  std::int64_t width() const override { return network_.width(); }
  int mostStages() const override { return static_cast<int>(network_.blocks()); }

  Pass prepare(RunContext& run, const PassSetup& setup) const override {
    const Tensor pooled =
        mmdit::promptParts(setup, &Prompt::pooled, network_.poolWidth(), familyName);
    const mmdit::ControlPass controls = mmdit::prepareControls(
        run, setup, familyName, [&](RunContext& own, const Control& control) {
          const auto* network = dynamic_cast<const Sd3Control*>(control.model->network.get());
          return network != nullptr ? network->prepare(own, control, setup, network_) : nullptr;
        });
    return [this, controls, trunk = std::make_shared<mmdit::Trunk>(network_.blocks(), setup),
            context = network_.prepare(run, setup, pooled)](RunContext& stepRun,
                                                            const PassInput& input) {
      const std::int64_t entries = context.text.size(0);
      mmdit::BlockResiduals residuals;
      controls(stepRun, input, residuals);
      Tensor x =
          ops::repeat(network_.embedPatches(stepRun, input.x) + context.positions, 0, entries);
      const Tensor condition = network_.conditionAt(stepRun, context, input);
      x = network_.forward(
          stepRun, *trunk, input, std::move(x), context, condition,
          [&](std::size_t block, Tensor& tokens) { residuals.apply(block, tokens); });
      if (!x.defined()) return std::vector<Tensor>();
      x = last_.forward(stepRun, x, condition);
      const std::int64_t width = input.x.size(3);
      return byEntry(mmdit::fromPatches(x, mmdit::patchesAlong(width), input.x.size(2), width,
                                        mmdit::PatchOrder::ByCell),
                     entries);
    };
  }

 private:
  Sd3Network network_;
  Standalone<mmdit::FinalLayer> last_;
  WeightGroup weights_;
};

// The two CLIPs' tokens side by side, and then T5's. Whatever is absent is zeros, or left out.
class Sd3Text final : public EncoderSet {
 public:
  using EncoderSet::EncoderSet;

 private:
  Prompt combine(const Request& request) const override {
    const auto clipOutputs = encodeClips(request, true);
    const ClipTextModel::Output& smaller = clipOutputs[0];
    const ClipTextModel::Output& larger = clipOutputs[1];
    const std::int64_t width = has("t5xxl") ? widthOf("t5xxl") : 4096;
    const std::int64_t split = smaller.pooled.size(1);

    std::int64_t tokens = INT64_MAX;
    for (const Tensor& hidden : {smaller.hidden, larger.hidden}) {
      if (hidden.defined()) tokens = std::min(tokens, hidden.size(1));
    }
    std::vector<Tensor> parts;
    if (tokens != INT64_MAX) {
      if (split + larger.pooled.size(1) > width)
        throw badInput("This T5 is only {} wide. Load T5-XXL, or leave T5 out.", width);
      ops::Assembly clips({1, tokens, width});
      if (smaller.hidden.defined()) clips.add(ops::slice(smaller.hidden, 1, 0, tokens), {});
      if (larger.hidden.defined())
        clips.add(ops::slice(larger.hidden, 1, 0, tokens), {0, 0, split});
      parts.push_back(clips.whole());
    }
    if (has("t5xxl")) parts.push_back(encodeT5(request, "t5xxl", {.leastTokens = clipChunkLength}));
    return {parts.empty() ? ops::zeros({1, clipChunkLength, width}) : ops::concat(parts, 1),
            ops::concat(smaller.pooled, larger.pooled, 1)};
  }
};

Model load(const ModelFiles& files) {
  const auto denoiser =
      std::make_shared<const Sd3Denoiser>(denoiserSource(files.denoiser(), precision));
  Model model = flowModel(files, denoiser, denoiser->latentChannels(), NoiseSchedule::shifted(3),
                          LatentFormat::named(family().latentFormat));
  // diffusers projects CLIP-L's pool, and ComfyUI does not.
  if (const EncoderPlaces places(files.headers(), family().encoders); places.count() > 0)
    model.text = std::make_shared<const TextModel>(
        TextModel{std::make_shared<const Sd3Text>(places, !files.checkpoint)});
  return model;
}

std::optional<TextModel> loadText(const std::vector<HeaderPtr>& files, std::string_view type) {
  const EncoderPlaces places(files, family().encoders);
  if (type != "sd3" || places.count() < files.size()) return std::nullopt;
  return TextModel{std::make_shared<const Sd3Text>(places, false)};
}

std::optional<ControlModel> loadControl(const HeaderPtr& header, const DiffusionModel* /*base*/) {
  if (!header->relabelled || header->relabelled->family != familyName ||
      !header->hasPrefix("controlnet_blocks."))
    return std::nullopt;
  return ControlModel{std::make_shared<const Sd3Control>(denoiserSource(header, precision))};
}

}  // namespace

// Declared through family_list.h.
Loaders loaders() { return {load, loadText, loadControl}; }

}  // namespace gesso::sd3
