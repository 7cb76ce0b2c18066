#include "engine/families/flux/describe/family.h"
#include "engine/families/flux/flux_control.h"
#include "engine/families/flux/flux_denoiser.h"
#include "engine/families/flux/style_reference.h"
#include "engine/models/encoders/encoder_set.h"
#include "engine/models/loading/flow_model.h"

namespace gesso::flux {
namespace {

// T5 gives the tokens, and CLIP-L only the pool.
class FluxText final : public EncoderSet {
 public:
  explicit FluxText(const EncoderPlaces& places) : EncoderSet(places, /*projectsClipL=*/false) {}

 private:
  Prompt combine(const Request& request) const override {
    if (!has("t5xxl") || !has("clip_l"))
      throw badInput(
          "FLUX needs both CLIP-L and T5-XXL, and this CLIP lacks one. Load the two with "
          "DualCLIPLoader.");
    return {encodeT5(request, "t5xxl", {.leastTokens = 256}),
            encodeClips(request, false)[0].pooled};
  }
};

WeightSource sourceFor(const HeaderPtr& header) {
  WeightSource source = denoiserSource(header, Precision::HalfWithClamps);
  // Fill is the one FLUX.1 that ComfyUI does not run in fp16.
  constexpr std::int64_t fillInputs = 384;
  if (source.size("img_in.weight", 1) != fillInputs) return source;
  return denoiserSource(header, Precision::HalfWithFullRange);
}

Model load(const ModelFiles& files) {
  const auto denoiser = std::make_shared<const FluxDenoiser>(sourceFor(files.denoiser()));
  Model model = flowModel(
      files, denoiser, denoiser->latentChannels(),
      denoiser->isGuided() ? NoiseSchedule::shiftedByLogarithm(1.15) : NoiseSchedule::shifted(1),
      LatentFormat::named(family().latentFormat));
  if (const EncoderPlaces places(files.headers(), family().encoders); places.count() > 0)
    model.text =
        std::make_shared<const TextModel>(TextModel{std::make_shared<const FluxText>(places)});
  return model;
}

std::optional<TextModel> loadText(const std::vector<HeaderPtr>& files, std::string_view type) {
  const EncoderPlaces places(files, family().encoders);
  if (type != "flux" || places.count() < places.declared().size()) return std::nullopt;
  return TextModel{std::make_shared<const FluxText>(places)};
}

std::optional<ControlModel> loadControl(const HeaderPtr& header, const DiffusionModel* /*base*/) {
  if (!header->relabelled || header->relabelled->family != "FLUX" ||
      header->find("controlnet_blocks.0.weight") == nullptr)
    return std::nullopt;
  return ControlModel{std::make_shared<const FluxControl>(sourceFor(header))};
}

std::shared_ptr<const ModelPatch> loadModelPatch(const HeaderPtr& header) {
  const WeightSource source(std::make_shared<const WeightFile>(header), "feature_embedder.",
                            Precision::Full);
  return std::make_shared<const StyleProjector>(source.compact());
}

}  // namespace

// Declared through family_list.h.
Loaders loaders() {
  return {.load = load,
          .loadText = loadText,
          .loadControl = loadControl,
          .loadModelPatch = loadModelPatch};
}

}  // namespace gesso::flux
