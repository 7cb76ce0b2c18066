#pragma once

#include <map>

#include "engine/models/naming/named_tensors.h"

namespace gesso {

using Places = std::pair<const char*, const char*>;

// The places in a network under two namings. A place is the start of a name, up to a dot.
class Renaming {
 public:
  // The network lies under `prefix` in the file, in the first naming or the other.
  Renaming(const SafetensorsHeader& header, std::string prefix, bool isFirstNaming)
      : header_(header), prefix_(std::move(prefix)), isFirstNaming_(isFirstNaming) {}

  // Whether the file has the place that is `first` or `other`.
  bool has(const std::string& first, const std::string& other) const;
  void add(const std::string& first, const std::string& other);

  // Every tensor in one of the places, renamed by the longest that it is in.
  NamedNetwork network() const;

 private:
  const SafetensorsHeader& header_;
  std::string prefix_;
  bool isFirstNaming_;
  std::map<std::string, std::string> places_;  // From the file's naming.
};

// Whether it has floating-point elements.
bool holdsWeights(const TensorEntry& entry);

}  // namespace gesso
