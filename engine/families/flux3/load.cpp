#include <cmath>

#include "engine/families/flux3/describe/family.h"
#include "engine/families/flux3/flux3_denoiser.h"
#include "engine/models/encoders/encoder_set.h"
#include "engine/models/loading/flow_model.h"

namespace gesso::flux3 {
namespace {

// Eight of Qwen3-VL's states side by side. The denoiser attends to the padding, so its length and
// its position are those that the model was trained with.
class Flux3Text final : public EncoderSet {
 public:
  using EncoderSet::EncoderSet;

 private:
  Prompt combine(const Request& request) const override {
    const LanguageReading reading{.before = "<|im_start|>user\n",
                                  .after = "<|im_end|>\n<|im_start|>assistant\n",
                                  .padToken = "<|endoftext|>",
                                  .tokenMultiple = 80,
                                  .mostTokens = 8192,
                                  .paddingPosition = 1,
                                  .states = {4, 8, 12, 16, 20, 24, 28, 32}};
    return {.hidden = encodeLanguage(request, encoderSlot, reading).sideBySide()};
  }
};

std::optional<TextModel> loadText(const std::vector<HeaderPtr>& files, std::string_view /*type*/) {
  const EncoderPlaces places(files, family().encoders);
  if (places.count() == 0) return std::nullopt;
  return TextModel{std::make_shared<const Flux3Text>(places)};
}

Model load(const ModelFiles& files) {
  constexpr double shift = 6.93;
  const auto denoiser = std::make_shared<const Flux3Denoiser>(
      denoiserSource(files.denoiser(), Precision::HalfWithFullRange));
  Model model = flowModel(files, denoiser, denoiser->latentChannels(),
                          NoiseSchedule::shiftedByLogarithm(std::log(shift)),
                          LatentFormat::named(family().latentFormat));
  if (std::optional<TextModel> text = loadText(files.headers(), ""))
    model.text = std::make_shared<const TextModel>(std::move(*text));
  return model;
}

}  // namespace

// Declared through family_list.h.
Loaders loaders() { return {load, loadText}; }

}  // namespace gesso::flux3
