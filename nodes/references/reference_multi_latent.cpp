#include <cmath>

#include "engine/models/autoencoders/pictures.h"
#include "engine/sampling/conditioning.h"
#include "nodes/common_inputs/dependent_input.h"
#include "nodes/common_inputs/growing_input.h"
#include "nodes/image/resizing.h"
#include "nodes/latent/latent_cells.h"
#include "nodes/references/reference_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Conditioning> positive{
    .name = "positive", .tooltip = "The prompts that get the references.", .role = Role::Positive};
constexpr Input<Choice> resolution{
    .name = "resolution",
    .tooltip = "Whether each picture is encoded at its own size, or resized first.",
    .among = "keep resolution|resize"};
constexpr Input<double> megapixels{
    .name = "resolution.megapixels",
    .tooltip = "The area of each picture, whose proportions stay. 1 is 1024×1024.",
    .initial = 1,
    .range = {0.01, 16},
    .step = 0.01};
constexpr Input<Conditioning> negative{.name = "negative",
                                       .tooltip = "The negative prompts, which get them too.",
                                       .optional = true,
                                       .role = Role::Negative};
constexpr Input<Autoencoder> vae{
    .name = "vae", .tooltip = "The model's VAE, which encodes the pictures.", .optional = true};
constexpr GrowingInput<Image> pictures{
    .stem = "images.image", .tooltip = "A reference picture, of any size.", .optional = true};

constexpr Output<Conditioning> changedPositive{
    .name = "positive", .tooltip = "The prompts, with the references.", .role = Role::Positive};
constexpr Output<Conditioning> changedNegative{
    .name = "negative",
    .tooltip = "The negative prompts with the references, or without any the positive ones.",
    .role = Role::Negative};
constexpr Output<Latent> blank{
    .name = "empty_latent",
    .tooltip = "A blank latent of the first reference's size, or a square one if there is none."};

constexpr double pixelsOfAMegapixel = 1024 * 1024;

bool resizes(const NodeCall& call) { return call.get(resolution) == "resize"; }

Tensor encoded(RunContext& run, const NodeCall& call, Tensor pixels) {
  if (resizes(call)) {
    const double factor = std::sqrt(call.get(megapixels) * pixelsOfAMegapixel /
                                    static_cast<double>(pixels.size(1) * pixels.size(2)));
    const auto side = [&](int dimension) {
      return std::max<std::int64_t>(scaledSide(pixels.size(dimension), factor), 1);
    };
    pixels = resizeImage(run, pixels, {side(1), side(2), "lanczos"});
  }
  return encodePictures(run, call.get(vae), pixels);
}

Latent blankFor(const NodeCall& call, const std::vector<Tensor>& references) {
  if (!references.empty()) return {.samples = ops::zeros(references.front().shape())};
  const double area = (resizes(call) ? call.get(megapixels) : 1) * pixelsOfAMegapixel;
  const int cells = toCells(std::llrint(std::sqrt(area)));
  return {.samples = ops::zeros({1, 4, cells, cells}), .sizedFor = inputScales()};
}

void execute(RunContext& run, NodeCall& call) {
  std::vector<Tensor> references;
  bool leftOneOut = false;
  pictures.forEach(call, [&](const Input<Image>& picture) {
    if (call.find(vae) == nullptr) {
      leftOneOut = true;
      return;
    }
    blaming(vae, [&] { call.get(vae).requireEncoder(); });
    references.push_back(
        blaming(picture, [&] { return encoded(run, call, call.get(picture).pixels); }));
  });
  if (leftOneOut)
    call.warn(vae.name, "Without a VAE the pictures are left out. Connect the model's VAE.");
  const auto withReferences = [&](Conditioning prompts) {
    for (Prompt& prompt : prompts.prompts)
      prompt.references.insert(prompt.references.end(), references.begin(), references.end());
    return prompts;
  };
  call.set(changedPositive, withReferences(call.get(positive)));
  call.set(changedNegative,
           withReferences(call.get(call.has(negative.name) ? negative : positive)));
  call.set(blank, blankFor(call, references));
}

}  // namespace

NodeType referenceMultiLatent() {
  NodeSpec spec{.id = "ReferenceMultiLatent",
                .title = "Reference Pictures",
                .summary =
                    "Encodes pictures and shows them to an editing model, in the order of "
                    "their sockets.",
                .inputs = {positive, resolution, shownFor("resize", megapixels), negative, vae},
                .outputs = {changedPositive, changedNegative, blank}};
  std::ranges::copy(pictures.specs(), std::back_inserter(spec.inputs));
  return {std::move(spec), execute};
}

}  // namespace gesso::nodes
