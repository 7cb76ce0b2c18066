#include "engine/layers/layers.h"

namespace gesso {

Linear::Linear(const WeightSource& source, std::int64_t in, std::int64_t out, Bias bias)
    : weight_(source.require("weight", {out, in}, WeightForm::Linear)),
      bias_(bias == Bias::Present ? source.require("bias", {out}) : nullptr) {}

Linear Linear::joined(const WeightSource& source, const std::vector<std::string>& names,
                      std::int64_t in, std::int64_t outEach, Bias bias) {
  std::vector<std::string> weights;
  std::vector<std::string> biases;
  for (const std::string& name : names) {
    weights.push_back(name + ".weight");
    biases.push_back(name + ".bias");
  }
  return {
      source.requireJoined(weights, {outEach, in}, WeightForm::Linear),
      bias == Bias::Present ? source.requireJoined(biases, {outEach}, WeightForm::Plain) : nullptr};
}

Convolution::Convolution(const WeightSource& source, std::int64_t in,
                         ops::ConvolutionGeometry geometry)
    : weight_(
          source.require("weight", {source.size("weight", 0), in, 3, 3}, WeightForm::Convolution)),
      bias_(source.require("bias", {outChannels()})),
      geometry_(geometry) {}

GroupNorm::GroupNorm(const WeightSource& source, std::int64_t channels,
                     const ops::GroupNormOptions& options)
    : weight_(source.require("weight", {channels})),
      bias_(source.require("bias", {channels})),
      options_(options) {
  if (channels % options.groups != 0) {
    throw source.error(
        formatted("{} channels do not divide into {} groups", channels, options.groups));
  }
}

}  // namespace gesso
