#include "engine/families/krea2/describe/family.h"
#include "engine/families/krea2/krea2_denoiser.h"
#include "engine/models/encoders/encoder_set.h"
#include "engine/models/loading/flow_model.h"

namespace gesso::krea2 {
namespace {

// Qwen3-VL reads the prompt as a user's turn in a chat, and every third layer's state is kept.
class Krea2Text final : public EncoderSet {
 public:
  using EncoderSet::EncoderSet;

  std::string systemPrompt() const override {
    return "Describe the image by detailing the color, shape, size, texture, quantity, text, "
           "spatial relationships of the objects and background:";
  }

 private:
  Prompt combine(const Request& request) const override {
    std::string before = "<|im_start|>system\n" + systemPrompt() + "<|im_end|>\n<|im_start|>user\n";
    for (std::size_t i = 0; i < request.options.pictures.size(); ++i) before += pictureMark;
    const LanguageReading reading{.before = std::move(before),
                                  .after = "<|im_end|>\n<|im_start|>assistant\n",
                                  .takesWholeChats = true,
                                  .padToken = "<|endoftext|>",
                                  .readsEmbeddings = true,
                                  .states = {2, 5, 8, 11, 14, 17, 20, 23, 26, 29, 32, 35},
                                  .dropped = DroppedOpening::UpToUsersWords};
    return {.hidden = encodeLanguage(request, encoderSlot, reading).sideBySide()};
  }
};

std::optional<TextModel> loadText(const std::vector<HeaderPtr>& files, std::string_view /*type*/) {
  const EncoderPlaces places(files, family().encoders);
  if (places.count() == 0) return std::nullopt;
  return TextModel{std::make_shared<const Krea2Text>(places)};
}

Model load(const ModelFiles& files) {
  const auto denoiser = std::make_shared<const Krea2Denoiser>(
      denoiserSource(files.denoiser(), Precision::HalfWithClamps));
  Model model = flowModel(files, denoiser, denoiser->latentChannels(),
                          NoiseSchedule::shiftedByLogarithm(1.15),
                          LatentFormat::named(family().latentFormat));
  if (std::optional<TextModel> text = loadText(files.headers(), ""))
    model.text = std::make_shared<const TextModel>(std::move(*text));
  return model;
}

}  // namespace

// Declared through family_list.h.
Loaders loaders() { return {load, loadText}; }

}  // namespace gesso::krea2
