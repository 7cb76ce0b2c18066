#include "engine/recognition/naming/renaming.h"

#include <algorithm>

#include "engine/core/error.h"
#include "engine/formats/tensors/coding.h"
#include "engine/formats/tensors/scaled_tensors.h"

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

bool holdsWeights(const TensorEntry& entry) { return entry.bytes > 0 && isReadable(entry); }

bool Renaming::has(const std::string& first, const std::string& other) const {
  return header_.hasPrefix(prefix_ + (isFirstNaming_ ? first : other) + ".");
}

void Renaming::add(const std::string& first, const std::string& other) {
  places_[isFirstNaming_ ? first : other] = isFirstNaming_ ? other : first;
  parts_[isFirstNaming_ ? first : other] = {{first, other}};
}

void Renaming::addFused(const std::string& first, const std::vector<std::string>& others,
                        std::int64_t rows) {
  for (std::size_t i = 0; i < others.size(); ++i) {
    parts_[isFirstNaming_ ? first : others[i]].push_back(
        {formatted("{}.part{}", first, i), others[i], rows});
  }
}

void Renaming::addDivided(const std::string& first, const std::string& other, int count) {
  for (int i = 0; i < count; ++i) {
    parts_[isFirstNaming_ ? first : other].push_back(
        {formatted("{}.part{}", first, i), formatted("{}.part{}", other, i)});
  }
}

void Renaming::addSwapped(const std::string& first, const std::string& other) {
  std::vector<Part> halves{{first + ".part0", other + ".part1"},
                           {first + ".part1", other + ".part0"}};
  if (!isFirstNaming_) std::swap(halves[0], halves[1]);
  parts_[isFirstNaming_ ? first : other] = std::move(halves);
}

void Renaming::addSpelling(const std::string& spelling, const std::string& first,
                           const std::string& other) {
  if (isFirstNaming_) parts_[spelling] = {{first, other}};
}

TensorFileHeader Renaming::relabelled(const std::string& family) const {
  TensorFileHeader result{
      header_.path,     header_.fileBytes, {},
      header_.metadata, header_.shards,    TensorFileHeader::Relabelled{family, prefix_}};
  for (const auto& [name, entry] : header_.tensors) {
    const std::string own = name.starts_with(prefix_) ? name.substr(prefix_.size()) : "";
    std::size_t end = own.size();
    while (end != std::string::npos && end > 0 && !parts_.contains(own.substr(0, end)))
      end = own.rfind('.', end - 1);
    if (end == std::string::npos || end == 0) {
      result.tensors.emplace(name, entry);
    } else {
      addParts(parts_.at(own.substr(0, end)), name, std::string_view(own).substr(end), result);
    }
  }
  return result;
}

void Renaming::addParts(const std::vector<Part>& parts, const std::string& name,
                        std::string_view ending, TensorFileHeader& result) const {
  const TensorEntry& whole = header_.tensors.at(name);
  const auto add = [&](const Part& part, TensorEntry entry) {
    entry.otherName = part.other + std::string(ending);
    result.tensors[prefix_ + part.first + std::string(ending)] = std::move(entry);
  };
  // Other endings are a LoRA's, or a way to quantise that is refused when the weight is asked for.
  if (parts.size() == 1 || (ending != ".weight" && ending != ".bias"))
    return add(parts.front(), whole);

  const std::int64_t rows = whole.shape.empty() ? 0 : whole.shape.front();
  const std::int64_t each = parts.front().rows > 0 ? parts.front().rows : rows / std::ssize(parts);
  if (each == 0 || each > rows || each * (std::ssize(parts) - 1) >= rows ||
      !dividesAt(whole, each)) {
    throw badInput(
        "Cannot load {}: `{}` is {}, which does not divide into {} layers. Gesso does not run this "
        "variant. Choose another model.",
        header_.path.string(), name, formatShape(whole.shape), parts.size());
  }
  for (std::int64_t i = 0; i < std::ssize(parts); ++i)
    add(parts[i], rowsOf(whole, i * each, i + 1 < std::ssize(parts) ? each : rows - i * each));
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
