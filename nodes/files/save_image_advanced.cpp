#include <cmath>

#include "engine/node_api/gesso_only.h"
#include "nodes/common_inputs/dependent_input.h"
#include "nodes/files/file_nodes.h"
#include "nodes/files/saving.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> images{.name = "images", .tooltip = "The pictures to save."};
constexpr Input<Choice> format{
    .name = "format",
    .tooltip =
        "Each keeps alpha. A PNG is lossless, an EXR holds linear light, and an AVIF is small.",
    .among = "png|exr|avif"};
// Each format declares these two with its own choices.
constexpr Input<Choice> bitDepth{.name = "format.bit_depth", .tooltip = "For each channel."};
constexpr Input<Choice> space{
    .name = "format.input_color_space",
    .tooltip =
        "What the picture's values mean. HDR is HLG, and has BT.2020's colours, as PQ does."};
constexpr Input<Choice> channels{
    .name = "format.channels",
    .tooltip = "Those to write. With auto, the picture's own.",
    .among = "auto|grayscale (1 channel)|RGB (3 channels)|RGBA (4 channels)"};
constexpr Input<int> rateFactor{.name = "format.crf",
                                .tooltip = "Lower values give better pictures and larger files.",
                                .initial = 18,
                                .range = {1, 63}};
constexpr Input<Choice> saveMode{
    .name = "format.save_mode",
    .tooltip = "A file for each picture, or the batch as one animation.",
    .among = "still images|animated"};
constexpr Input<double> fps{.name = "format.save_mode.fps",
                            .tooltip = "Frames a second.",
                            .initial = 6,
                            .range = {0.01, 1000},
                            .step = 0.01};
constexpr Input<int> loops{.name = "format.save_mode.loop_count",
                           .tooltip = "How often it plays. With 0, endlessly.",
                           .initial = 0,
                           .range = {0, 1000}};
constexpr Output<Image> sameImages{.name = "images",
                                   .tooltip = "The same pictures, for further nodes."};

struct FormatChoices {
  const char* format;
  const char* bitDepths;
  const char* spaces;

  InputSpec offering(Input<Choice> input, const char* choices) const {
    input.among = choices;
    return shownFor(format, input);
  }
  InputSpec depthInput() const { return offering(bitDepth, bitDepths); }
  InputSpec spaceInput() const { return offering(space, spaces); }
};

constexpr FormatChoices png{"png", "8-bit|16-bit", "sRGB"};
constexpr FormatChoices exr{"exr", "16-bit float|32-bit float", "sRGB|HDR|linear|linear ACEScg"};
constexpr FormatChoices avif{"avif", "auto|8-bit YUV420|10-bit YUV420", "sRGB|HDR|HDR PQ"};

// A format that comes by a link may not be the one that `input`'s value was chosen for.
const std::string& offered(const NodeCall& call, const InputSpec& input) {
  const std::string& choice = call.value(input.name).asText();
  if (std::ranges::count(input.choices, choice) > 0) return choice;
  throw InputError(input.name, badInput("The format {} has no \"{}\". Choose another, such as {}.",
                                        input.shownFor, choice, input.choices.front()));
}

Encoding encodingOf(const NodeCall& call) {
  const std::string& name = call.get(format);
  const FormatChoices& choices = name == png.format ? png : name == exr.format ? exr : avif;
  const std::map<std::string, Signal> signals{{"sRGB", Signal::Srgb},
                                              {"HDR", Signal::Hlg},
                                              {"HDR PQ", Signal::Pq},
                                              {"linear", Signal::Linear},
                                              {"linear ACEScg", Signal::LinearAcesCg}};
  Encoding encoding{.format = name, .signal = signals.at(offered(call, choices.spaceInput()))};
  const std::string depth = offered(call, choices.depthInput());
  const int usualBits = encoding.signal == Signal::Srgb ? 8 : 10;
  encoding.bits = depth == "auto" ? usualBits : std::stoi(depth);
  if (name == avif.format) {
    const double highest = rateFactor.range.maximum;
    encoding.quality = static_cast<int>(std::lround(100 * (1 - call.get(rateFactor) / highest)));
  }
  return encoding;
}

// 0 for the picture's own.
int channelCount(const NodeCall& call) {
  if (call.get(format) != png.format || call.get(channels) == "auto") return 0;
  const std::string& choice = call.get(channels);
  return std::stoi(choice.substr(choice.find('(') + 1));
}

bool isAnimated(const NodeCall& call) {
  return call.get(format) == avif.format && call.get(saveMode) == "animated";
}

NodeCost cost(NodeCall& call) {
  if (isAnimated(call)) return animationCost(call, call.get(images), encodingOf(call));
  return stillsCost(call, call.get(images), encodingOf(call), format, channelCount(call));
}

void execute(RunContext& run, NodeCall& call) {
  const Encoding encoding = encodingOf(call);
  if (!isAnimated(call))
    return saveStills(run, call, call.get(images), encoding, channelCount(call));
  saveAnimations(run, call, call.get(images), ".avif",
                 [&](std::span<const Raster> frames, const ImageTexts& texts) {
                   return encodeAvif(frames, call.get(fps), call.get(loops), encoding, texts);
                 });
}

}  // namespace

NodeType saveImageAdvanced() {
  return {{.id = "SaveImageAdvanced",
           .title = "Save Image (Advanced)",
           .summary = "Saves pictures with their graph, at a chosen bit depth and colour space.",
           .inputs = {images, filenamePrefix, format, png.depthInput(), png.spaceInput(),
                      shownFor(png.format, channels), exr.depthInput(), exr.spaceInput(),
                      avif.depthInput(), avif.spaceInput(), shownFor(avif.format, rateFactor),
                      shownFor(avif.format, saveMode), shownFor("animated", fps),
                      shownFor("animated", loops), gessoOnly(keepsMetadata), gessoOnly(wholeGraph)},
           .outputs = {sameImages},
           .isOutput = true,
           .traits = {.saves = Saves::Pictures, .passes = images.name}},
          execute,
          cost};
}

}  // namespace gesso::nodes
