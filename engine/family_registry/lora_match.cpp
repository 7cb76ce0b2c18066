#include "engine/family_registry/lora_match.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "engine/core/text.h"
#include "engine/family_registry/foreign_models.h"
#include "engine/family_registry/lora_families.h"
#include "engine/recognition/naming/language_names.h"

namespace gesso {
namespace {

using Kind = LoraLayer::Kind;

std::int64_t rowsOf(const std::vector<const NamedTensor*>& parts) {
  std::int64_t rows = 0;
  for (const NamedTensor* part : parts) rows += part->rows();
  return rows;
}

// A network's layers, by their names in either naming with underscores for dots.
class LayerIndex {
 public:
  LayerIndex(const NamedNetwork& network, bool withOtherNames) {
    for (const NamedTensor& tensor : network.tensors) {
      tensors_[replaceAll(tensor.name, ".", "_")] = &tensor;
      if (withOtherNames) tensors_[replaceAll(tensor.otherName, ".", "_")] = &tensor;
    }
  }

  // `kind` is "_weight" or "_bias".
  std::vector<const NamedTensor*> partsOf(const std::string& place, const std::string& kind) const {
    if (const NamedTensor* whole = find(place + kind)) return {whole};
    // diffusers' attention processors left out the number.
    if (place.ends_with("_to_out")) return partsOf(place + "_0", kind);
    if (const NamedTensor* norm = find(place + "_scale"); norm != nullptr && kind == "_weight")
      return {norm};
    // ComfyUI names in full a parameter that is not called `weight`.
    if (const NamedTensor* parameter = find(place); parameter != nullptr && kind == "_weight")
      return {parameter};
    for (const auto& [fused, suffix, count] : knownLoraDialects().leadingParts) {
      if (!place.ends_with(fused + suffix)) continue;
      auto leading = partsOf(place.substr(0, place.size() - suffix.size()), kind);
      leading.resize(std::min(leading.size(), count));
      // Those parts are square, and a network may hold several of them as one.
      while (kind == "_weight" && leading.size() > 1 &&
             std::cmp_greater(rowsOf(leading), count * leading.front()->columns()))
        leading.pop_back();
      return leading;
    }
    // A LoRA may have apart the queries, keys and values that the network fuses.
    for (int part = 0; const std::string_view ending : {"_q_proj", "_k_proj", "_v_proj"}) {
      if (place.ends_with(ending)) {
        const std::string stem = place.substr(0, place.size() - ending.size());
        if (const NamedTensor* own = find(formatted("{}_qkv_part{}{}", stem, part, kind)))
          return {own};
      }
      ++part;
    }
    std::vector<const NamedTensor*> parts;
    while (const NamedTensor* part = find(formatted("{}_part{}{}", place, parts.size(), kind)))
      parts.push_back(part);
    return parts;
  }

 private:
  const NamedTensor* find(const std::string& name) const {
    // transformers 5 leaves out the text_model.
    for (const std::string& spelling : {name, "text_model_" + name}) {
      if (const auto found = tensors_.find(spelling); found != tensors_.end()) return found->second;
    }
    return nullptr;
  }

  std::unordered_map<std::string, const NamedTensor*> tensors_;
};

bool fits(const TensorFileHeader& lora, const LoraMatch::Pair& pair) {
  const LoraLayer& layer = pair.layer;
  const NamedTensor& weight = *pair.weights.front();
  const std::int64_t rows = rowsOf(pair.weights);
  if (!pair.biases.empty() &&
      lora.find(layer.biasChange)->shape != std::vector{rowsOf(pair.biases)})
    return false;
  if (layer.kind == Kind::BiasOnly) return !pair.biases.empty();
  const auto& relabelled = weight.header->relabelled;
  const bool widens = relabelled && relabelled->widenable == weight.name &&
                      layer.columns > weight.columns() && layer.magnitudes.empty();
  if (layer.rows != rows || (layer.columns != weight.columns() && !widens)) return false;
  if (layer.magnitudes.empty()) return true;
  const TensorEntry& magnitudes = *lora.find(layer.magnitudes);
  if (weight.shape.size() < 2 || magnitudes.shape.empty()) return false;
  if (layer.hasPeftMagnitudes || magnitudes.shape[0] == rows) return magnitudes.elements() == rows;
  return pair.weights.size() == 1 && magnitudes.elements() == weight.shape[1];
}

std::string shown(const LoraLayer& layer) {
  constexpr std::size_t longestName = 200;
  return layer.name.size() > longestName ? inQuotes(layer.name) : layer.name;
}

void requireUsableLayers(const TensorFileHeader& lora, std::span<const LoraLayer> layers) {
  const std::string file = lora.path.filename().string();
  if (layers.empty() || !isLora(lora))
    throw badInput("{} is not a LoRA: it has no layers of one. Choose another file.", file);
  if (const char* family = foreignFamilyOfLora(layers)) {
    throw UnsupportedModel(formatted(
        "{} is a LoRA for {}, which Gesso cannot run yet. Choose another LoRA.", file, family));
  }
  if (std::ranges::count(layers, Kind::Unusable, &LoraLayer::kind) == std::ssize(layers)) {
    throw UnsupportedModel(
        formatted("{} has no layer that can be applied: `{}` {}. Choose another LoRA.", file,
                  shown(layers.front()), layers.front().fault));
  }
}

class Matcher {
 public:
  Matcher(const TensorFileHeader& lora, const NamedNetwork& denoiser,
          std::span<const NamedNetwork> encoders)
      : lora_(lora), denoiser_(denoiser), file_(lora.path.filename().string()) {
    indices_.emplace_back(denoiser, true);
    for (const NamedNetwork& encoder : encoders) {
      if (isLanguageModel(encoder)) {
        languageModel_ = std::ssize(indices_);
      } else {
        numbers_[isT5(encoder) ? LoraLayer::t5 : LoraLayer::lastClip] = std::ssize(indices_);
      }
      indices_.emplace_back(encoder, false);
    }
  }

  LoraMatch match() {
    std::vector<LoraLayer> layers = readLoraLayers(lora_, knownLoraDialects());
    requireUsableLayers(lora_, layers);
    for (LoraLayer& layer : layers) add(std::move(layer));
    const std::size_t matched = match_.denoiser.size() + match_.text.size();
    // A few may differ within a family, such as an inpainting model's first convolution.
    const bool manyDiffer = misfits_.size() > 1 && misfits_.size() * 20 > matched + misfits_.size();
    if (manyDiffer || (usable_ > 0 && matched == 0) ||
        (forDenoiser_ > 0 && match_.denoiser.empty()))
      throw wrongFamily();
    writeAccount(matched);
    return std::move(match_);
  }

 private:
  void add(LoraLayer layer) {
    const bool isText = layer.network != 0;
    if (isText && indices_.size() == 1) {
      ++leftAside_;
      return;
    }
    if (layer.kind == Kind::Unusable) {
      faults_.push_back(formatted("`{}` {}", shown(layer), layer.fault));
      return;
    }
    ++usable_;
    forDenoiser_ += isText ? 0 : 1;
    std::ptrdiff_t network =
        numbers_.contains(layer.network) ? numbers_.at(layer.network) : layer.network;
    if (isText && languageModel_ > 0) {
      if (std::optional<std::string> place = placeInLanguageModel(layer.place)) {
        network = languageModel_;
        layer.place = std::move(*place);
      }
    }
    LoraMatch::Pair pair{std::move(layer)};
    if (network >= 0 && network < std::ssize(indices_)) {
      pair.weights = indices_[network].partsOf(pair.layer.place, "_weight");
      if (!pair.layer.biasChange.empty())
        pair.biases = indices_[network].partsOf(pair.layer.place, "_bias");
    }

    if (pair.weights.empty()) {
      faults_.push_back(formatted("`{}` is not in the model", shown(pair.layer)));
    } else if (!fits(lora_, pair)) {
      misfits_.push_back(formatted("`{}` is {}×{} and does not fit the model's {}×{}",
                                   shown(pair.layer), pair.layer.rows, pair.layer.columns,
                                   rowsOf(pair.weights), pair.weights.front()->columns()));
    } else if (std::ranges::any_of(pair.weights, [&](const NamedTensor* part) {
                 return changed_.contains(part);
               })) {
      faults_.push_back(formatted("`{}` repeats another layer", shown(pair.layer)));
    } else {
      changed_.insert(pair.weights.begin(), pair.weights.end());
      (isText ? match_.text : match_.denoiser).push_back(std::move(pair));
    }
  }

  Error wrongFamily() const {
    const std::string made = familyOfLora(lora_);
    const std::string& model = denoiser_.family;
    const bool namesBoth = !model.empty() && model != made;
    return badInput("{} is a LoRA for {}{}: {}. Choose a LoRA that was made for {}.", file_,
                    made.empty() || made == model ? "another kind of model" : made,
                    namesBoth ? ", and this model is " + model : "",
                    (misfits_.empty() ? faults_ : misfits_).front(),
                    namesBoth ? model : "this model");
  }

  void writeAccount(std::size_t matched) {
    constexpr std::size_t mostExamples = 3;
    std::vector<std::string> examples = misfits_;
    examples.insert(examples.end(), faults_.begin(), faults_.end());
    const std::size_t missed = examples.size();
    examples.resize(std::min(missed, mostExamples));
    match_.isWhole = missed == 0 && matched > 0;
    std::string& account = match_.account;
    account = formatted("{} matches {} of {} layers: {} in the model", file_, matched,
                        matched + missed, match_.denoiser.size());
    account +=
        indices_.size() > 1 ? formatted(" and {} in the text encoder.", match_.text.size()) : ".";
    if (leftAside_ > 0)
      account += formatted(" Its {} for the text encoder need LoraLoader.", leftAside_);
    if (missed > 0) {
      account += formatted(" The rest are left out: {}{}. Check that it was made for this model.",
                           join(examples, "; "), missed > mostExamples ? "; and others" : "");
    }
  }

  const TensorFileHeader& lora_;
  const NamedNetwork& denoiser_;
  std::string file_;
  std::vector<LayerIndex> indices_;
  std::map<int, std::ptrdiff_t> numbers_;  // Of the encoders that a LoRA names by kind.
  std::ptrdiff_t languageModel_ = 0;       // Its number, if there is one.
  LoraMatch match_;
  std::set<const NamedTensor*> changed_;
  std::vector<std::string> misfits_;
  std::vector<std::string> faults_;
  std::size_t usable_ = 0;
  std::size_t forDenoiser_ = 0;
  std::size_t leftAside_ = 0;
};

}  // namespace

void requireUsableLora(const TensorFileHeader& lora) {
  requireUsableLayers(lora, readLoraLayers(lora, knownLoraDialects()));
}

LoraMatch matchLora(const TensorFileHeader& lora, const NamedNetwork& denoiser,
                    std::span<const NamedNetwork> encoders) {
  return Matcher(lora, denoiser, encoders).match();
}

}  // namespace gesso
