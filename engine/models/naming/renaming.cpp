#include "engine/models/naming/renaming.h"

#include <algorithm>

namespace gesso {

std::int64_t NamedTensor::columns() const {
  std::int64_t count = 1;
  for (std::size_t i = 1; i < shape.size(); ++i) count *= shape[i];
  return count;
}

const NamedTensor* NamedNetwork::find(std::string_view name) const {
  const auto found = std::ranges::find(tensors, name, &NamedTensor::name);
  return found == tensors.end() ? nullptr : &*found;
}

std::string familyWithPromptWidth(std::int64_t width) {
  static const std::map<std::int64_t, std::string> families{
      {768, "SD 1.x"}, {1024, "SD 2.x"}, {1280, "SDXL refiner"}, {2048, "SDXL"}};
  return families.contains(width) ? families.at(width) : "";
}

bool holdsWeights(const TensorEntry& entry) {
  const std::string& type = entry.dtype;
  return entry.bytes > 0 && (type == "F16" || type == "F32" || type == "BF16" || type == "F64" ||
                             type == "F8_E4M3" || type == "F8_E5M2");
}

bool Renaming::has(const std::string& first, const std::string& other) const {
  return header_.hasPrefix(prefix_ + (isFirstNaming_ ? first : other) + ".");
}

void Renaming::add(const std::string& first, const std::string& other) {
  places_[isFirstNaming_ ? first : other] = isFirstNaming_ ? other : first;
}

NamedNetwork Renaming::network() const {
  NamedNetwork network;
  for (auto entry = header_.tensors.lower_bound(prefix_);
       entry != header_.tensors.end() && entry->first.starts_with(prefix_); ++entry) {
    if (!holdsWeights(entry->second)) continue;
    const std::string own = entry->first.substr(prefix_.size());
    for (std::size_t end = own.size(); end != std::string::npos && end > 0;
         end = own.rfind('.', end - 1)) {
      const auto place = places_.find(own.substr(0, end));
      if (place == places_.end()) continue;
      const std::string renamed = place->second + own.substr(end);
      network.tensors.push_back({&header_, entry->first, isFirstNaming_ ? own : renamed,
                                 isFirstNaming_ ? renamed : own, entry->second.shape});
      break;
    }
  }
  return network;
}

}  // namespace gesso
