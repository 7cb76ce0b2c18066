#include "engine/families/qwen_image/describe/family.h"
#include "engine/families/qwen_image/qwen_image_blockwise.h"
#include "engine/families/qwen_image/qwen_image_control.h"
#include "engine/models/encoders/encoder_set.h"
#include "engine/models/encoders/picture_editing.h"
#include "engine/models/loading/flow_model.h"

namespace gesso::qwen_image {
namespace {

// Its tokens outgrow fp16 by far.
constexpr Precision networkPrecision = Precision::HalfWithFullRange;

// Qwen2.5-VL reads the prompt as a user's turn, after an instruction whose own states are dropped.
class QwenImageText final : public EncoderSet {
 public:
  using EncoderSet::EncoderSet;

  std::string systemPrompt() const override {
    return "Describe the image by detailing the color, shape, size, texture, quantity, text, "
           "spatial relationships of the objects and background:";
  }

 private:
  Prompt combine(const Request& request) const override {
    PromptFrame frame = editingFrame();
    if (request.options.pictures.empty()) {
      frame.before = "<|im_start|>system\n" + systemPrompt() + "<|im_end|>\n<|im_start|>user\n";
    } else {
      frame.before += pictureMark;
    }
    const LanguageOutput output = encodeLanguage(request, encoderSlot,
                                                 {.before = frame.before,
                                                  .after = frame.after,
                                                  .takesWholeChats = true,
                                                  .padToken = "<|endoftext|>",
                                                  .readsEmbeddings = true,
                                                  .states = {-1},
                                                  .norm = FinalNorm::Last,
                                                  .dropped = DroppedOpening::UpToUsersWords});
    return {.hidden = output.states, .tokenMask = output.tokenMask};
  }
};

std::optional<TextModel> loadText(const std::vector<HeaderPtr>& files, std::string_view /*type*/) {
  const EncoderPlaces places(files, family().encoders);
  if (places.count() == 0) return std::nullopt;
  return TextModel{std::make_shared<const QwenImageText>(places)};
}

Model load(const ModelFiles& files) {
  const auto denoiser =
      std::make_shared<const QwenImageDenoiser>(denoiserSource(files.denoiser(), networkPrecision));
  Model model = flowModel(files, denoiser, denoiser->embedder().latentChannels(),
                          NoiseSchedule::shiftedByLogarithm(1.15),
                          LatentFormat::named(family().latentFormat));
  if (std::optional<TextModel> text = loadText(files.headers(), ""))
    model.text = std::make_shared<const TextModel>(std::move(*text));
  return model;
}

std::optional<ControlModel> loadControl(const HeaderPtr& header, const DiffusionModel* /*base*/) {
  if (!header->relabelled || header->relabelled->family != familyName) return std::nullopt;
  const WeightSource source = denoiserSource(header, networkPrecision);
  if (source.has("control_img_in"))
    return ControlModel{std::make_shared<const FunControlNet>(source)};
  if (!source.has("controlnet_blocks")) return std::nullopt;
  return ControlModel{std::make_shared<const InstantXControlNet>(source)};
}

std::shared_ptr<const ModelPatch> loadModelPatch(const HeaderPtr& header) {
  return std::make_shared<const BlockwiseControl>(
      WeightSource(std::make_shared<const WeightFile>(header), "", networkPrecision).compact());
}

}  // namespace

// Declared through family_list.h.
Loaders loaders() {
  return {.load = load,
          .loadText = loadText,
          .loadControl = loadControl,
          .loadModelPatch = loadModelPatch};
}

}  // namespace gesso::qwen_image
