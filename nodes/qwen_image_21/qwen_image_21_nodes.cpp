#include "nodes/qwen_image_21/qwen_image_21_nodes.h"

#include <cmath>

#include "engine/families/qwen_image_21/describe/family.h"
#include "engine/families/qwen_image_21/prefix_cache.h"
#include "engine/families/qwen_image_21/text.h"
#include "engine/models/autoencoders/pictures.h"
#include "engine/node_api/add_patch.h"
#include "engine/ops/arithmetic.h"
#include "nodes/common_inputs/growing_input.h"
#include "nodes/image/resizing.h"
#include "nodes/text/prompt_encoding.h"

namespace gesso::nodes {
namespace {

namespace encoding {

using prompt_encoding::clip;

constexpr auto prompt = prompt_encoding::promptInput(
    "prompt", "What to draw, or how to change the pictures. <image1> names the first of them.");
// Not a Role::Prompt, which the gallery would show as what the picture is of.
constexpr Input<Text> negativePrompt{
    .name = "negative_prompt",
    .tooltip = "What to avoid. A sampler whose cfg is 1 does not read it.",
    .multiline = true,
    .folder = "embeddings",
    .role = Role::Costless};
constexpr Input<int> resolution{
    .name = "resolution",
    .tooltip =
        "Each picture is resized to about this many pixels squared. With 0 it keeps its size. "
        "Either way its sides become multiples of 32.",
    .initial = 1024,
    .range = {0, 4096},
    .step = 32,
    .unit = "px"};
constexpr GrowingInput<Image> images{
    .stem = "images.image_",
    .tooltip = "A picture to edit or to draw from. Only the first of a batch is read.",
    .first = 1,
    .count = 16,
    .optional = true};
constexpr Input<Autoencoder> vae{
    .name = "vae",
    .tooltip = "Lets the model see the pictures exactly. Without it, only the text encoder does.",
    .optional = true};
constexpr Output<Conditioning> positive{.name = "positive",
                                        .tooltip = "The prompt with the pictures."};
constexpr Output<Conditioning> negative{.name = "negative",
                                        .tooltip = "The negative prompt with the same pictures."};
constexpr Output<Latent> latent{
    .name = "latent",
    .tooltip = "An empty latent of the first picture's size. At any other, an edit shifts."};

// A token of the text encoder's covers 32 pixels, which is two of the latent's cells.
Tensor fitted(RunContext& run, const Tensor& picture, int side) {
  const auto height = static_cast<double>(picture.size(1));
  const auto width = static_cast<double>(picture.size(2));
  const double area = static_cast<double>(side) * side;
  const auto rounded = [](double pixels) {
    return std::max<std::int64_t>(std::llrint(pixels / 32), 1) * 32;
  };
  const Resize size{rounded(side > 0 ? std::sqrt(area / (width / height)) : height),
                    rounded(side > 0 ? std::sqrt(area * (width / height)) : width), "lanczos"};
  if (size.height == picture.size(1) && size.width == picture.size(2)) return picture;
  return resizeImage(run, picture, size);
}

// The VAE reads transparency, and the text encoder does not.
Tensor overWhite(const Image& image) {
  if (image.pixels.size(3) == 3) return image.pixels;
  const Tensor alpha = ops::slice(image.pixels, 3, 3, 1);
  return ops::addProduct(ops::complement(alpha), image.rgb(), alpha);
}

void requireOwnModels(const NodeCall& call, const LatentFormat& format) {
  using qwen_image_21::familyName;
  if (dynamic_cast<const qwen_image_21::QwenImage21Text*>(call.get(clip).encoder.get()) ==
      nullptr) {
    const EncoderType type = qwen_image_21::family().encoderTypes.front();
    throw InputError(clip.name,
                     badInput("This is not the text encoder of {}. Load {} with the type {}.",
                              familyName, type.files, type.name));
  }
  if (const auto* own = call.find(vae);
      own != nullptr && own->latentChannels() != format.channels) {
    throw InputError(vae.name, badInput("This VAE makes {} channels, and {} takes {}. Connect the "
                                        "VAE made for this model.",
                                        own->latentChannels(), familyName, format.channels));
  }
}

void execute(RunContext& run, NodeCall& call) {
  const LatentFormat format = LatentFormat::named(qwen_image_21::family().latentFormat);
  requireOwnModels(call, format);
  TextOptions options;
  std::vector<Tensor> references;
  images.forEach(call, [&](const Input<Image>& socket) {
    blaming(socket, [&] {
      const Tensor first = ops::slice(call.get(socket).pixels, 0, 0, 1);
      const Image picture{fitted(run, first, call.get(resolution))};
      options.pictures.push_back(overWhite(picture));
      if (const auto* own = call.find(vae))
        references.push_back(encodePictures(run, *own, picture.pixels));
    });
  });
  if (references.empty()) options.forFamily.set(qwen_image_21::KeepsPictures());

  for (const auto& [input, output] : {std::pair{prompt, positive}, {negativePrompt, negative}}) {
    // The model was trained with a space for an empty prompt.
    const std::string words = call.get(input).empty() ? " " : call.get(input);
    Prompt encoded = prompt_encoding::encode(run, call, input, words, options);
    encoded.references = references;
    call.set(output, {{std::move(encoded)}});
  }

  const int square = call.get(resolution) > 0 ? call.get(resolution) : 1024;
  const auto cells = [&](int dimension) {
    const std::int64_t pixels =
        options.pictures.empty() ? square : options.pictures.front().size(dimension);
    return std::max<std::int64_t>(pixels / format.scales.pixelsPerCell, 1);
  };
  call.set(latent, {ops::zeros({1, format.channels, cells(1), cells(2)})});
}

NodeType node() {
  std::vector<InputSpec> inputs{clip, prompt, negativePrompt, resolution};
  std::ranges::copy(images.specs(), std::back_inserter(inputs));
  inputs.insert(inputs.end(), {vae, gessoOnly(prompt_encoding::asWords)});
  return {{.id = "TextEncodeQwenImage21",
           .title = "Qwen-Image 2.1 Text Encode",
           .summary = "Encodes both prompts for Qwen-Image 2.1, with any pictures to edit or to "
                      "draw from.",
           .inputs = std::move(inputs),
           .outputs = {positive, negative, latent}},
          execute};
}

}  // namespace encoding

namespace caching {

constexpr Input<DiffusionModel> model{.name = "model", .tooltip = "A Qwen-Image 2.1 model."};
constexpr Input<Choice> device{
    .name = "device",
    .tooltip =
        "Where the keys and values of the prompt and its pictures wait between steps. With auto "
        "the plan chooses. With off, or where there is no room, each step computes them again. The "
        "picture is the same.",
    .among = "auto|gpu|cpu|off"};
constexpr Input<Choice> dtype{
    .name = "dtype",
    .tooltip = "int8 and int4 round them to take less memory, which changes the picture.",
    .among = "default|int8|int4"};
constexpr Output<DiffusionModel> result{.name = "MODEL",
                                        .tooltip = "The model with these settings."};

void execute(RunContext& /*run*/, NodeCall& call) {
  using enum KeyKeeping::Place;
  const std::string& place = call.get(device);
  const std::string& type = call.get(dtype);
  KeyKeeping keeping{place == "gpu"   ? Device
                     : place == "cpu" ? Host
                     : place == "off" ? Nowhere
                                      : Any};
  if (type != "default" && keeping.place == Nowhere) {
    call.warn(dtype.name, "The cache is off, so nothing is rounded. Choose another device.");
  } else if (type != "default") {
    keeping.bits = type == "int8" ? 8 : 4;
    call.noteApproximation({Approximation::roundedKeys, {{"bits", keeping.bits}}});
  }
  DiffusionModel changed = call.get(model);
  changed.sitePatches.remove<qwen_image_21::PrefixCache>();
  addPatch<qwen_image_21::PrefixCache>(changed, model, keeping);
  call.set(result, std::move(changed));
}

NodeType node() {
  return {
      {.id = "QwenImage21Cache",
       .title = "Qwen Image 2.1 Cache",
       .summary = "Says how Qwen-Image 2.1 keeps what it has read of the prompt. Without it, the "
                  "plan decides.",
       .inputs = {model, device, dtype},
       .outputs = {result}},
      execute};
}

}  // namespace caching
}  // namespace

void addQwenImage21Nodes(NodeRegistry& registry) {
  registry.add("conditioning", {encoding::node(), caching::node()});
}

}  // namespace gesso::nodes
