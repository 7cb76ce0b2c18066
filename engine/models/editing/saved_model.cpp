#include "engine/models/editing/saved_model.h"

#include <algorithm>

#include "engine/models/editing/stored_settings.h"
#include "engine/recognition/model_files.h"
#include "engine/recognition/naming/language_names.h"

namespace gesso {

void addPieces(const SavedPieces& pieces, const EditedWeights& weights, SavedModel& saved) {
  for (const auto& [name, parts] : pieces) {
    WeightDescription weight{.shape = parts.begin()->second.shape,
                             .precision = weights.precision()};
    std::vector<Formula> values;
    values.reserve(parts.size());
    for (const auto& [order, piece] : parts) values.push_back(piece.value);
    for (const Formula& more : std::span(values).subspan(1)) weight.shape.front() += more->rows;
    // A LoRA may have widened it.
    if (weight.shape.size() == 2) weight.shape.back() = values.front()->columns;
    saved.tensors[name] = computedWeight(weight, std::move(values));
  }
}

void addNetwork(const EditedWeights& weights, const NamedNetwork& network,
                const std::string& prefix, SavedModel& saved) {
  SavedPieces pieces;
  for (const NamedTensor& tensor : network.tensors) {
    std::string whole = tensor.name;
    if (const std::size_t part = whole.rfind(".part"); part != std::string::npos)
      whole.erase(part, whole.find('.', part + 1) - part);
    pieces[prefix + whole][tensor.name] = {weights.formulaOf(tensor), tensor.shape};
  }
  addPieces(pieces, weights, saved);
}

SavedModel savedDenoiser(const DiffusionModel& model) {
  const EditedWeights weights(model);
  const NamedNetwork& network = weights.networks().front();
  SavedModel saved{.metadata = headMetadata(*network.tensors.front().header)};
  const std::string savedPrefix = "model.diffusion_model.";
  addNetwork(weights, network, savedPrefix, saved);
  // An empty tensor with a name like `__this__` tells a version from others of the same shapes.
  const TensorFileHeader& header = *network.tensors.front().header;
  const std::string prefix = denoiserPrefix(header);
  for (const auto& [name, entry] : header.tensors) {
    if (entry.bytes == 0 && name.starts_with(prefix + "__"))
      saved.markers.push_back(savedPrefix + name.substr(prefix.size()));
  }
  return saved;
}

SavedModel savedVae(const Autoencoder& vae) {
  const EditedWeights weights(vae);
  requireUsualNorms(weights.networks().front());
  SavedModel saved;
  addNetwork(weights, weights.networks().front(), "", saved);
  return saved;
}

std::vector<SavedModel> savedTextEncoders(const TextModel& text) {
  const EditedWeights weights(text);
  weights.requireAllNamed();
  std::vector<SavedModel> files;
  for (const NamedNetwork& encoder : weights.networks()) {
    // Its vision tower, head and settings would be left behind.
    if (isLanguageModel(encoder)) {
      throw badInput("Gesso cannot save the language model in {}. Leave it out.",
                     encoder.tensors.front().header->path.string());
    }
    if (isT5(encoder)) {
      addNetwork(weights, encoder, "", files.emplace_back(SavedModel{.suffix = "_t5xxl"}));
      continue;
    }
    const std::int64_t width = encoder.promptWidth;
    const char* size = !files.empty() || width == 1280 ? "_clip_g"
                       : width == 1024                 ? "_clip_h"
                                                       : "_clip_l";
    files.push_back({.metadata = textMetadata({&encoder, 1}), .suffix = size});
    addNetwork(weights, encoder, "", files.back());
  }
  return files;
}

}  // namespace gesso
