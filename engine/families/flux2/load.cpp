#include "engine/families/flux2/describe/family.h"
#include "engine/families/flux2/flux2_denoiser.h"
#include "engine/models/encoders/encoder_set.h"
#include "engine/models/loading/flow_model.h"

namespace gesso::flux2 {
namespace {

// Three of a language model's states side by side: Mistral Small's for dev, and Qwen3's for klein.
class Flux2Text final : public EncoderSet {
 public:
  using EncoderSet::EncoderSet;

 private:
  Prompt combine(const Request& request) const override {
    const LanguageReading forDev{
        .startToken = "<s>",
        .before =
            "[SYSTEM_PROMPT]You are an AI that reasons about image descriptions. You give "
            "structured responses focusing on object relationships, object\nattribution and "
            "actions without speculation.[/SYSTEM_PROMPT][INST]",
        .after = "[/INST]",
        .padToken = "<pad>",
        .readsEmbeddings = true,
        .states = {10, 20, 30}};
    const LanguageReading forKlein{
        .before = "<|im_start|>user\n",
        .after = "<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n",
        .padToken = "<|endoftext|>",
        .leastTokens = 512,
        .readsEmbeddings = true,
        .states = {9, 18, 27}};
    // The denoiser attends to the padding too, so the prompt has no token mask.
    return {.hidden = (has(mistralSlot) ? encodeLanguage(request, mistralSlot, forDev)
                                        : encodeLanguage(request, qwenSlot, forKlein))
                          .sideBySide()};
  }
};

std::optional<TextModel> loadText(const std::vector<HeaderPtr>& files, std::string_view /*type*/) {
  const EncoderPlaces places(files, family().encoders);
  if (places.count() == 0) return std::nullopt;
  return TextModel{std::make_shared<const Flux2Text>(places)};
}

Model load(const ModelFiles& files) {
  const auto denoiser = std::make_shared<const Flux2Denoiser>(
      denoiserSource(files.denoiser(), Precision::HalfWithClamps));
  Model model = flowModel(files, denoiser, denoiser->latentChannels(),
                          NoiseSchedule::shiftedByLogarithm(2.02),
                          LatentFormat::named(family().latentFormat));
  if (std::optional<TextModel> text = loadText(files.headers(), ""))
    model.text = std::make_shared<const TextModel>(std::move(*text));
  return model;
}

}  // namespace

// Declared through family_list.h.
Loaders loaders() { return {load, loadText}; }

}  // namespace gesso::flux2
