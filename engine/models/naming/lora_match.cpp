#include "engine/models/naming/lora_match.h"

#include <set>
#include <unordered_map>

#include "engine/core/text.h"

namespace gesso {
namespace {

using Kind = LoraLayer::Kind;

// A network's layers, by their names in either naming with underscores for dots.
class LayerIndex {
 public:
  LayerIndex(const NamedNetwork& network, bool withOtherNames) {
    for (const NamedTensor& tensor : network.tensors) {
      tensors_[replaceAll(tensor.name, ".", "_")] = &tensor;
      if (withOtherNames) tensors_[replaceAll(tensor.otherName, ".", "_")] = &tensor;
    }
  }

  const NamedTensor* find(const std::string& name) const {
    // transformers 5 leaves out the text_model.
    for (const std::string& spelling : {name, "text_model_" + name}) {
      if (const auto found = tensors_.find(spelling); found != tensors_.end()) return found->second;
    }
    return nullptr;
  }

 private:
  std::unordered_map<std::string, const NamedTensor*> tensors_;
};

std::int64_t elementsOf(const TensorEntry& entry) {
  const NamedTensor tensor{.shape = entry.shape};
  return tensor.rows() * tensor.columns();
}

bool fits(const SafetensorsHeader& lora, const LoraMatch::Pair& pair) {
  const LoraLayer& layer = pair.layer;
  const NamedTensor& weight = *pair.weight;
  if (pair.bias != nullptr && lora.find(layer.biasChange)->shape != pair.bias->shape) return false;
  if (layer.kind == Kind::BiasOnly) return pair.bias != nullptr;
  if (layer.rows != weight.rows() || layer.columns != weight.columns()) return false;
  if (layer.magnitudes.empty()) return true;
  const TensorEntry& magnitudes = *lora.find(layer.magnitudes);
  if (weight.shape.size() < 2 || magnitudes.shape.empty()) return false;
  const bool isByRow = layer.hasPeftMagnitudes || magnitudes.shape[0] == weight.rows();
  return elementsOf(magnitudes) == weight.shape[isByRow ? 0 : 1];
}

class Matcher {
 public:
  Matcher(const SafetensorsHeader& lora, const NamedNetwork& denoiser,
          std::span<const NamedNetwork> encoders)
      : lora_(lora), denoiser_(denoiser), file_(lora.path.filename().string()) {
    indices_.emplace_back(denoiser, true);
    for (const NamedNetwork& encoder : encoders) indices_.emplace_back(encoder, false);
  }

  LoraMatch match() {
    if (!isLora(lora_))
      throw badInput("{} is not a LoRA: it has no layers of one. Choose another file.", file_);
    for (LoraLayer& layer : readLoraLayers(lora_)) add(std::move(layer));
    const std::size_t matched = match_.denoiser.size() + match_.text.size();
    if (usable_ == 0 && leftAside_ == 0) {
      throw badInput("{} has no layer that can be applied: {}. Choose another LoRA.", file_,
                     faults_.front());
    }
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
    const int count = static_cast<int>(indices_.size());
    const int network = layer.network == LoraLayer::lastEncoder ? count - 1 : layer.network;
    LoraMatch::Pair pair{std::move(layer)};
    if (network >= 0 && network < count) {
      pair.weight = indices_[network].find(pair.layer.place + "_weight");
      if (!pair.layer.biasChange.empty())
        pair.bias = indices_[network].find(pair.layer.place + "_bias");
    }
    if (pair.weight == nullptr) {
      faults_.push_back(formatted("`{}` is not in the model", shown(pair.layer)));
    } else if (!fits(lora_, pair)) {
      misfits_.push_back(formatted("`{}` is {}×{} and does not fit the model's {}×{}",
                                   shown(pair.layer), pair.layer.rows, pair.layer.columns,
                                   pair.weight->rows(), pair.weight->columns()));
    } else if (!changed_.insert(pair.weight).second) {
      faults_.push_back(formatted("`{}` repeats another layer", shown(pair.layer)));
    } else {
      (isText ? match_.text : match_.denoiser).push_back(std::move(pair));
    }
  }

  static std::string shown(const LoraLayer& layer) {
    constexpr std::size_t longestName = 200;
    return layer.name.size() > longestName ? inQuotes(layer.name) : layer.name;
  }

  Error wrongFamily() const {
    const std::string made = familyOfLora(lora_);
    const std::string model = familyWithPromptWidth(denoiser_.promptWidth);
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

  const SafetensorsHeader& lora_;
  const NamedNetwork& denoiser_;
  std::string file_;
  std::vector<LayerIndex> indices_;
  LoraMatch match_;
  std::set<const NamedTensor*> changed_;
  std::vector<std::string> misfits_;
  std::vector<std::string> faults_;
  std::size_t usable_ = 0;
  std::size_t forDenoiser_ = 0;
  std::size_t leftAside_ = 0;
};

}  // namespace

LoraMatch matchLora(const SafetensorsHeader& lora, const NamedNetwork& denoiser,
                    std::span<const NamedNetwork> encoders) {
  return Matcher(lora, denoiser, encoders).match();
}

}  // namespace gesso
