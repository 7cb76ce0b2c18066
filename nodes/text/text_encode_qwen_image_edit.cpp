#include <cmath>

#include "engine/models/autoencoders/pictures.h"
#include "engine/models/encoders/picture_editing.h"
#include "nodes/image/resizing.h"
#include "nodes/text/prompt_encoding.h"
#include "nodes/text/text_nodes.h"

namespace gesso::nodes {
namespace {

using namespace prompt_encoding;

constexpr auto instruction = promptInput("prompt", "What to change, in plain sentences.");
constexpr Input<Autoencoder> vae{
    .name = "vae",
    .tooltip =
        "The model's VAE. With it, each picture also becomes a reference latent of about a "
        "megapixel, which keeps its details.",
    .optional = true};
constexpr Input<Image> image{.name = "image", .tooltip = "The picture to edit.", .optional = true};
constexpr std::array numberedImages{
    Input<Image>{.name = "image1", .tooltip = "Picture 1 in the prompt.", .optional = true},
    Input<Image>{.name = "image2", .tooltip = "Picture 2 in the prompt.", .optional = true},
    Input<Image>{.name = "image3", .tooltip = "Picture 3 in the prompt.", .optional = true}};

constexpr double referencePixels = 1024 * 1024;

// Undefined if nothing is connected.
Tensor firstPicture(NodeCall& call, const Input<Image>& input) {
  const Image* batch = call.find(input);
  if (batch == nullptr) return {};
  if (batch->pixels.size(0) > 1) {
    call.warn(input.name, formatted("Only the first of these {} pictures is read. To edit each, "
                                    "turn the batch into a list.",
                                    batch->pixels.size(0)));
  }
  return ops::slice(batch->rgb(), 0, 0, 1);
}

// With about that many pixels, and sides that are multiples of `step`.
Tensor withArea(RunContext& run, const Tensor& picture, double pixels, std::int64_t step = 1) {
  const double factor = std::sqrt(pixels / static_cast<double>(picture.size(1) * picture.size(2)));
  const auto side = [&](int axis) {
    return step * scaledSide(picture.size(axis), factor / static_cast<double>(step));
  };
  return resizeImage(run, picture, {side(1), side(2), "area"});
}

Tensor referenceOf(RunContext& run, const NodeCall& call, const Tensor& picture) {
  return blaming(vae, [&] { return encodePictures(run, call.get(vae), picture); });
}

void finish(RunContext& run, NodeCall& call, const std::string& words, TextOptions options,
            const std::vector<Tensor>& references) {
  Prompt prompt = encode(run, call, instruction, words, std::move(options));
  prompt.references.insert(prompt.references.end(), references.begin(), references.end());
  call.set(conditioning, {{std::move(prompt)}});
}

// The model's family says where the picture stands in the text.
void withOnePicture(RunContext& run, NodeCall& call) {
  TextOptions options;
  std::vector<Tensor> references;
  if (Tensor picture = firstPicture(call, image); picture.defined()) {
    picture = blaming(image, [&] { return withArea(run, picture, referencePixels); });
    options.pictures.push_back(picture);
    if (call.find(vae) != nullptr) references.push_back(referenceOf(run, call, picture));
  }
  finish(run, call, call.get(instruction), std::move(options), references);
}

void withNumberedPictures(RunContext& run, NodeCall& call) {
  constexpr double describedPixels = 384 * 384;
  TextOptions options;
  options.frame = editingFrame();
  std::vector<Tensor> references;
  std::string marks;
  for (int number = 0; const Input<Image>& input : numberedImages) {
    ++number;
    const Tensor picture = firstPicture(call, input);
    if (!picture.defined()) continue;
    const auto resized = [&](double pixels, std::int64_t step) {
      return blaming(input, [&] { return withArea(run, picture, pixels, step); });
    };
    marks += formatted("Picture {}: {}", number, pictureMark);
    options.pictures.push_back(resized(describedPixels, 1));
    if (call.find(vae) != nullptr)
      references.push_back(referenceOf(run, call, resized(referencePixels, 8)));
  }
  finish(run, call, marks + call.get(instruction), std::move(options), references);
}

}  // namespace

NodeType textEncodeQwenImageEdit() {
  return {{.id = "TextEncodeQwenImageEdit",
           .title = "Qwen-Image-Edit Text Encode",
           .summary = "Encodes an instruction with the picture that it is about.",
           .inputs = {clip, instruction, vae, image, gessoOnly(asWords)},
           .outputs = {conditioning}},
          withOnePicture};
}

NodeType textEncodeQwenImageEditPlus() {
  return {{.id = "TextEncodeQwenImageEditPlus",
           .title = "Qwen-Image-Edit Text Encode Plus",
           .summary = "Encodes an instruction with up to three pictures, which it can name by "
                      "number. It is for Qwen-Image-Edit 2509 and later models.",
           .inputs = {clip, instruction, vae, numberedImages[0], numberedImages[1],
                      numberedImages[2], gessoOnly(asWords)},
           .outputs = {conditioning}},
          withNumberedPictures};
}

}  // namespace gesso::nodes
