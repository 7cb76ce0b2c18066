#include <array>
#include <numeric>

#include "engine/ops/host_loops.h"
#include "nodes/image/image_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> image{.name = "image", .tooltip = "The picture to split."};
constexpr Output<Image> luma{.name = "Y", .tooltip = "The brightness, as a grey picture."};
constexpr Output<Image> blueness{.name = "U", .tooltip = "How blue it is, where 0.5 is neutral."};
constexpr Output<Image> redness{.name = "V", .tooltip = "How red it is, where 0.5 is neutral."};
constexpr Input<Image> lumaIn{.name = "Y", .tooltip = "The brightness."};
constexpr Input<Image> bluenessIn{.name = "U", .tooltip = "How blue it is."};
constexpr Input<Image> rednessIn{.name = "V", .tooltip = "How red it is."};
constexpr Output<Image> result{.name = "IMAGE", .tooltip = "The picture in colour."};

// ITU-R BT.601
constexpr float redShare = 0.299F;
constexpr float greenShare = 0.587F;
constexpr float blueShare = 0.114F;
constexpr float blueScale = 0.564F;
constexpr float redScale = 0.713F;

void split(RunContext& /*run*/, NodeCall& call) {
  const Tensor& pixels = call.get(image).pixels;
  const std::size_t channels = pixels.size(3);
  const auto component = [&](std::size_t which) {
    const auto fill = [&](ops::Results out, const std::vector<ops::Values>& in) {
      for (std::size_t i = 0; i < out.size() / 3; ++i) {
        const float* rgb = &in[0][i * channels];
        const float y = redShare * rgb[0] + greenShare * rgb[1] + blueShare * rgb[2];
        const std::array all{y, (rgb[2] - y) * blueScale + 0.5F, (rgb[0] - y) * redScale + 0.5F};
        std::fill_n(&out[3 * i], 3, all[which]);
      }
    };
    return Image{
        ops::computed({pixels.size(0), pixels.size(1), pixels.size(2), 3}, {pixels}, fill)};
  };
  call.set(luma, component(0));
  call.set(blueness, component(1));
  call.set(redness, component(2));
}

void join(RunContext& /*run*/, NodeCall& call) {
  const Shape shape = call.get(lumaIn).rgb().shape();
  std::vector<Tensor> components;
  for (const Input<Image>& input : {lumaIn, bluenessIn, rednessIn}) {
    const Tensor& pixels = components.emplace_back(call.get(input).pixels);
    if (call.get(input).rgb().shape() == shape) continue;
    throw InputError(
        input.name,
        badInput(
            "This is {}×{} in a batch of {}, and Y is {}×{} in one of {}. Give all three one size.",
            pixels.size(2), pixels.size(1), pixels.size(0), shape[2], shape[1], shape[0]));
  }
  const auto fill = [&](ops::Results out, const std::vector<ops::Values>& in) {
    const std::size_t count = out.size() / 3;
    for (std::size_t i = 0; i < count; ++i) {
      const auto grey = [&](std::size_t which) {
        const std::size_t channels = in[which].size() / count;
        const ops::Values pixel = in[which].subspan(i * channels, channels);
        return std::accumulate(pixel.begin(), pixel.end(), 0.0F) / static_cast<float>(channels);
      };
      const float y = grey(0);
      const float blue = y + (grey(1) - 0.5F) / blueScale;
      const float red = y + (grey(2) - 0.5F) / redScale;
      const std::array rgb{red, (y - redShare * red - blueShare * blue) / greenShare, blue};
      for (std::size_t c = 0; c < 3; ++c) out[3 * i + c] = std::clamp(rgb[c], 0.0F, 1.0F);
    }
  };
  call.set(result, {ops::computed(shape, components, fill)});
}

}  // namespace

NodeType imageRgbToYuv() {
  return {{.id = "ImageRGBToYUV",
           .title = "Image RGB to YUV",
           .summary = "Splits a picture into its brightness and two colour differences.",
           .inputs = {image},
           .outputs = {luma, blueness, redness}},
          split};
}

NodeType imageYuvToRgb() {
  return {{.id = "ImageYUVToRGB",
           .title = "Image YUV to RGB",
           .summary = "Joins a brightness and two colour differences into a picture.",
           .inputs = {lumaIn, bluenessIn, rednessIn},
           .outputs = {result}},
          join};
}

}  // namespace gesso::nodes
