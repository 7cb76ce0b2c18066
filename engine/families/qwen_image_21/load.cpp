#include "engine/families/qwen_image_21/denoiser.h"
#include "engine/families/qwen_image_21/describe/family.h"
#include "engine/families/qwen_image_21/text.h"
#include "engine/models/loading/flow_model.h"

namespace gesso::qwen_image_21 {
namespace {

std::optional<TextModel> loadText(const std::vector<HeaderPtr>& files, std::string_view /*type*/) {
  const EncoderPlaces places(files, family().encoders);
  if (places.count() == 0) return std::nullopt;
  return TextModel{std::make_shared<const QwenImage21Text>(places)};
}

Model load(const ModelFiles& files) {
  // Its makers' shift grows with the picture's size. ComfyUI keeps the one for 1024×1024.
  constexpr double logShift = 0.69;
  const auto denoiser = std::make_shared<const QwenImage21Denoiser>(
      denoiserSource(files.denoiser(), Precision::HalfWithFullRange));
  Model model = flowModel(files, denoiser, denoiser->latentChannels(),
                          NoiseSchedule::shiftedByLogarithm(logShift),
                          LatentFormat::named(family().latentFormat));
  if (std::optional<TextModel> text = loadText(files.headers(), ""))
    model.text = std::make_shared<const TextModel>(std::move(*text));
  return model;
}

}  // namespace

// Declared through family_list.h.
Loaders loaders() { return {load, loadText}; }

}  // namespace gesso::qwen_image_21
