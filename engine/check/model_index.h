#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/check/model_facts.h"

namespace gesso {

// Models' facts, kept in a file for as long as each model's files are unchanged.
class ModelIndex {
 public:
  // A file that is missing, damaged or written by another build of Gesso counts as empty.
  explicit ModelIndex(Path file);

  // Without opening the model.
  std::optional<ModelFacts> known(const Path& model);
  ModelFacts learn(const Path& model, std::string_view folder = "checkpoints");

  // Keeps the models that were asked about. A failure only costs the next start some time.
  void save() const;

 private:
  struct Entry {
    std::string stamp;
    ModelFacts facts;
    bool inUse = false;
  };

  Path file_;
  std::map<std::string, Entry> entries_;
};

}  // namespace gesso
