#include "engine/families/anima/anima_denoiser.h"
#include "engine/families/anima/describe/family.h"
#include "engine/families/anima/lllite.h"
#include "engine/models/encoders/encoder_set.h"
#include "engine/models/loading/flow_model.h"

namespace gesso::anima {
namespace {

// Qwen3 reads the bare prompt. Its weights go with T5's tokens, which only the denoiser embeds.
class AnimaText final : public EncoderSet {
 public:
  using EncoderSet::EncoderSet;

 private:
  Prompt combine(const Request& request) const override {
    const LanguageReading reading{.padToken = "<|endoftext|>",
                                  .readsWeights = true,
                                  .dropsWeights = true,
                                  .readsEmbeddings = true,
                                  .states = {-1},
                                  .norm = FinalNorm::Last};
    Prompt prompt{.hidden = encodeLanguage(request, encoderSlot, reading).states};
    TokenChunk t5 = t5Tokens(request, "t5xxl");
    prompt.attachments.set(T5Tokens{std::move(t5.ids), std::move(t5.weights)});
    return prompt;
  }
};

std::optional<TextModel> loadText(const std::vector<HeaderPtr>& files, std::string_view /*type*/) {
  const EncoderPlaces places(files, family().encoders);
  if (places.count() == 0) return std::nullopt;
  return TextModel{std::make_shared<const AnimaText>(places)};
}

Model load(const ModelFiles& files) {
  const auto denoiser =
      std::make_shared<const AnimaDenoiser>(denoiserSource(files.denoiser(), layerPrecision));
  Model model = flowModel(files, denoiser, denoiser->latentChannels(),
                          NoiseSchedule::shifted(3, /*timestepScale=*/1),
                          LatentFormat::named(family().latentFormat));
  if (std::optional<TextModel> text = loadText(files.headers(), ""))
    model.text = std::make_shared<const TextModel>(std::move(*text));
  return model;
}

std::shared_ptr<const ModelPatch> loadModelPatch(const HeaderPtr& file) {
  return std::make_shared<const Lllite>(
      WeightSource(std::make_shared<const WeightFile>(file), "", layerPrecision));
}

}  // namespace

// Declared through family_list.h.
Loaders loaders() { return {.load = load, .loadText = loadText, .loadModelPatch = loadModelPatch}; }

}  // namespace gesso::anima
