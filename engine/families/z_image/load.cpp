#include "engine/families/z_image/describe/family.h"
#include "engine/families/z_image/z_image_denoiser.h"
#include "engine/models/encoders/encoder_set.h"
#include "engine/models/loading/flow_model.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/dry_run.h"

namespace gesso::z_image {
namespace {

// Qwen3 reads the prompt as a user's turn in a chat. Its last layer is left out.
class ZImageText final : public EncoderSet {
 public:
  using EncoderSet::EncoderSet;

 private:
  Prompt combine(const Request& request) const override {
    const LanguageReading reading{.before = "<|im_start|>user\n",
                                  .after = "<|im_end|>\n<|im_start|>assistant\n",
                                  .padToken = "<|endoftext|>",
                                  .readsEmbeddings = true,
                                  .states = {-2}};
    return {.hidden = encodeLanguage(request, encoderSlot, reading).states};
  }
};

std::optional<TextModel> loadText(const std::vector<HeaderPtr>& files, std::string_view /*type*/) {
  const EncoderPlaces places(files, family().encoders);
  if (places.count() == 0) return std::nullopt;
  return TextModel{std::make_shared<const ZImageText>(places)};
}

// Clamps keep some versions usable in fp16, and others not. ComfyUI tells them apart by how far one
// norm's weights are spread, and so does this.
Precision precisionOf(const HeaderPtr& header) {
  constexpr double widestSpreadForFp16 = 0.42;
  const WeightSource source = denoiserSource(header, Precision::Full);
  const std::string norm = formatted("layers.{}.ffn_norm1.weight", source.count("layers") - 2);
  if (!source.has(norm)) return Precision::HalfWithFullRange;
  const DryRun::Pause real;
  const double spread =
      ops::standardDeviation(source.file().values(header->relabelled->prefix + norm));
  return spread < widestSpreadForFp16 ? Precision::HalfWithClamps : Precision::HalfWithFullRange;
}

Model load(const ModelFiles& files) {
  const auto denoiser = std::make_shared<const ZImageDenoiser>(
      denoiserSource(files.denoiser(), precisionOf(files.denoiser())));
  Model model = flowModel(files, denoiser, denoiser->latentChannels(),
                          NoiseSchedule::shifted(3, /*timestepScale=*/1),
                          LatentFormat::named(family().latentFormat));
  if (std::optional<TextModel> text = loadText(files.headers(), ""))
    model.text = std::make_shared<const TextModel>(std::move(*text));
  return model;
}

std::shared_ptr<const ModelPatch> loadModelPatch(const HeaderPtr& header) {
  return std::make_shared<const FunControl>(header, Precision::HalfWithFullRange);
}

}  // namespace

// Declared through family_list.h.
Loaders loaders() { return {.load = load, .loadText = loadText, .loadModelPatch = loadModelPatch}; }

}  // namespace gesso::z_image
