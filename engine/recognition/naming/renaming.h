#pragma once

#include <map>

#include "engine/recognition/naming/named_tensors.h"

namespace gesso {

using Places = std::pair<const char*, const char*>;

// The places in a network under two namings. A place is the start of a name, up to a dot.
class Renaming {
 public:
  // The network lies under `prefix` in the file, in the first naming or the other.
  Renaming(const TensorFileHeader& header, std::string prefix, bool isFirstNaming)
      : header_(header), prefix_(std::move(prefix)), isFirstNaming_(isFirstNaming) {}

  // Whether the file has the place that is `first` or `other`.
  bool has(const std::string& first, const std::string& other) const;
  void add(const std::string& first, const std::string& other);

  // These four count only for relabelled().
  // One layer in the first naming is several in the other. Each but the last has `rows`, or with 0
  // an equal share. They become FIRST.part0, FIRST.part1…
  void addFused(const std::string& first, const std::vector<std::string>& others,
                std::int64_t rows = 0);
  // Both namings have one layer, which becomes this many equal parts.
  void addDivided(const std::string& first, const std::string& other, int count);
  // The other naming has the layer's halves the other way round. They become parts too.
  void addSwapped(const std::string& first, const std::string& other);
  // Some files in the first naming have `spelling` for `first`.
  void addSpelling(const std::string& spelling, const std::string& first, const std::string& other);

  // The whole header, with the network's tensors in the first naming. A part is a run of its
  // tensor's rows, and lies where those lie. Throws an Error if a tensor cannot be cut so.
  TensorFileHeader relabelled(const std::string& family) const;
  // Every tensor in one of the places, renamed by the longest that it is in.
  NamedNetwork network() const;

 private:
  struct Part {
    std::string first;
    std::string other;
    std::int64_t rows = 0;
  };

  void addParts(const std::vector<Part>& parts, const std::string& name, std::string_view ending,
                TensorFileHeader& result) const;

  const TensorFileHeader& header_;
  std::string prefix_;
  bool isFirstNaming_;
  std::map<std::string, std::string> places_;       // From the file's naming.
  std::map<std::string, std::vector<Part>> parts_;  // Likewise.
};

// Whether it has floating-point or quantised elements.
bool holdsWeights(const TensorEntry& entry);

}  // namespace gesso
