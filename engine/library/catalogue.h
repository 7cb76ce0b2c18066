#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gesso {

struct CatalogueFile {
  std::string source;       // Path in the repository.
  std::string target;       // Path under a models folder.
  std::uint64_t bytes = 0;  // 0 where only the hub knows it.
  std::string sha256;       // Empty where only the hub's own checksum is known.
  bool operator==(const CatalogueFile&) const = default;
};

// Whether a download's name is that of a file which a graph links to, and not of a catalogue entry.
inline bool isLinkedDownload(std::string_view name) { return name.find('/') != name.npos; }

// A model that Gesso can fetch from Hugging Face.
struct CatalogueModel {
  std::string name;  // For `gesso models get`. A linked file's is its target.
  std::string title;
  std::string summary;
  std::string licence;  // Empty where only the hub knows it.
  std::string repository;
  std::string revision;
  std::string kind;       // Its folder in a models folder: `checkpoints`.
  std::string modelName;  // What a loader node names.
  std::vector<CatalogueFile> files;
  std::vector<std::string> needs;  // Entries that it cannot run without, and that no graph names.

  // What messages call it: its name, or a linked file's repository.
  const std::string& label() const { return isLinkedDownload(name) ? repository : name; }
  // 0 unless every file's size is known.
  std::uint64_t bytes() const;
  // These two say so if it is not known.
  std::string sizeText() const;
  std::string licenceText() const;
  // Its size and licence, as far as they are known, or else its repository.
  std::string terms() const;
  bool operator==(const CatalogueModel&) const = default;
};

class ModelCatalogue {
 public:
  explicit ModelCatalogue(std::vector<CatalogueModel> models = {}) : models_(std::move(models)) {}

  static ModelCatalogue parse(std::string_view text, std::string_view source);
  // resources/catalogue.json, or the file that GESSO_CATALOGUE names.
  static ModelCatalogue builtin();

  const std::vector<CatalogueModel>& models() const { return models_; }
  const CatalogueModel* find(std::string_view name) const;
  // The entry whose download gives a loader node this model.
  const CatalogueModel* providerOf(std::string_view kind, std::string_view modelName) const;

 private:
  std::vector<CatalogueModel> models_;
};

}  // namespace gesso
