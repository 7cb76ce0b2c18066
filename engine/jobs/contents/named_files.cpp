#include "engine/jobs/contents/named_files.h"

#include <algorithm>
#include <mutex>

#include "engine/core/text.h"
#include "engine/family_registry/inspection.h"
#include "engine/jobs/contents/embedding_index.h"
#include "engine/library/diffusers_folder.h"
#include "engine/library/folder_scan.h"
#include "engine/library/hashing/digests.h"
#include "engine/library/hashing/hash_cache_entry.h"
#include "engine/library/input_folder.h"
#include "engine/library/tiny_autoencoders.h"
#include "engine/library/wildcards.h"
#include "engine/recognition/chat_template_files.h"
#include "engine/recognition/language_models.h"
#include "engine/recognition/tower_files.h"
#include "engine/recognition/vocabularies.h"

namespace gesso {
namespace {

// This process's latest hashes, by path and stamp, since each job of a sweep reads the same files.
class RecentHashes {
 public:
  std::string get(const std::string& key, const std::function<std::string()>& compute) {
    constexpr std::size_t mostHashes = 4096;
    std::unique_lock lock(mutex_);
    if (const auto known = hashes_.find(key); known != hashes_.end()) return known->second;
    lock.unlock();
    const std::string hash = compute();
    lock.lock();
    if (hashes_.size() == mostHashes) hashes_.clear();
    return hashes_[key] = hash;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> hashes_;
};

// The files of its language model's vocabulary, chat template and vision tower, unless the model
// holds its own.
std::vector<Path> vocabularyFilesOf(const Path& model, const ModelFolders& folders) {
  try {
    for (const HeaderPtr& header : readModelFiles(model).headers()) {
      const std::optional<StoredLanguageModel> language = findLanguageModel(*header);
      if (!language) continue;
      std::vector<Path> files = findVocabulary(*vocabularyNeedOf(language->kind), *header, folders);
      std::erase(files, header->path);
      for (const Path& file : chatTemplateFilesOf(language->kind, *header)) {
        if (std::ranges::count(files, file) == 0) files.push_back(file);
      }
      if (const std::optional<Path> tower = findTowerFile(language->kind, *header))
        files.push_back(*tower);
      return files;
    }
  } catch (const Error&) {
    // The loader meets the same fault, and reports it in its own terms.
  }
  return {};
}

// Remembered, since each job of a batch asks, and a checkpoint's header takes milliseconds to read.
bool holdsLanguageModel(const Path& file, const std::string& stamp) {
  static RecentHashes answers;
  const auto prefixInFile = [&]() -> std::string {
    try {
      const std::optional<StoredLanguageModel> model =
          findLanguageModel(readTensorFileHeader(file));
      return model ? "at " + model->prefix : "";
    } catch (const Error&) {
      return "";  // As above.
    }
  };
  return !answers.get(file.string() + '\0' + stamp, prefixInFile).empty();
}

}  // namespace

NamedFiles::NamedFiles(const FileName& name, const FilePlaces& places) {
  if (name.kind == FileName::wildcard) {
    text_ = readWildcard(places.models, name.name);
  } else if (name.kind == FileName::embeddingsInPrompt) {
    text_ = join(EmbeddingIndex::of(places.models)->bareNamesIn(name.name), "\n");
  } else if (name.kind == FileName::embedding) {
    if (const auto found = EmbeddingIndex::of(places.models)->find(name.name))
      add("", path_ = *found);
  } else if (name.kind == FileName::input) {
    add("", path_ = requireImage(places.inputs, name.name));
  } else if (name.kind == FileName::inputFolder) {
    if (const auto folder = confinedPath(name.name)) {
      for (const auto& [inside, file] : filesUnder(path_ = places.inputs / *folder))
        add(inside, file);
    }
  } else {
    findModel(name, places.models);
  }
  std::string stamps = text_ ? "text " + *text_ : "";
  for (const Part& part : parts_) stamps += part.inside + '\0' + part.stamp + '\0';
  stamp_ = quickDigestOf(stamps);
}

void NamedFiles::findModel(const FileName& name, const ModelFolders& folders) {
  isModel_ = true;
  path_ = folders.require(name.kind, name.name);
  const std::vector<Path> weights = filesOfModel(path_, /*withConfigs=*/false);
  std::vector<Path> files = filesOfModel(path_, /*withConfigs=*/true);
  if (const std::optional<Path> index = pipelineIndexIn(path_)) files.push_back(*index);
  for (const TinyAutoencoder& kind : tinyAutoencoders()) {
    if (!lowerAscii(path_.filename().string()).starts_with(formatted("{}_decoder", kind.name)))
      continue;
    if (const auto encoder = findTinyCoder(folders, kind.name, "encoder"))
      files.push_back(*encoder);
  }
  for (const Path& file : files) {
    auto opened = std::make_shared<const OpenedFile>(file);
    parts_.push_back({file == path_ ? "" : file.lexically_relative(path_).string(), file,
                      opened->stamp(), std::ranges::count(weights, file) > 0, opened});
  }
  if (files.size() > weights.size() && isFile(path_)) prediction_ = predictionFromSideFiles(path_);
  if (isFile(path_) &&
      !(givesTextEncoders(name.kind) && holdsLanguageModel(path_, parts_.front().stamp)))
    return;
  // Under fixed names, since they may be in any of the models folders.
  const std::vector<Path> vocabulary = vocabularyFilesOf(path_, folders);
  for (std::size_t i = 0; i < vocabulary.size(); ++i)
    add(i == 0 ? "vocabulary" : "vocabulary/" + vocabulary[i].filename().string(), vocabulary[i]);
}

void NamedFiles::add(std::string inside, const Path& path) {
  parts_.push_back({.inside = std::move(inside), .path = path, .stamp = settledStampOf(path)});
}

std::string NamedFiles::sample() const {
  if (!isModel_) return "";
  std::string samples;
  for (const Part& part : parts_) {
    if (part.opened) samples += part.inside + '\0' + sampleOf(*part.opened);
  }
  return quickDigestOf(samples);
}

std::string NamedFiles::contents(const HashProgress& progress) const {
  if (text_) return sha256OfText(*text_);
  if (parts_.empty()) return "missing";
  if (parts_.size() == 1 && parts_.front().inside.empty())
    return sha256Of(parts_.front(), progress);
  std::string hashes;
  for (const Part& part : parts_) hashes += part.inside + '\0' + sha256Of(part, progress);
  return sha256OfText(hashes);
}

bool NamedFiles::areContentsCached() const {
  return std::ranges::all_of(parts_, [](const Part& part) {
    return !part.isWeights || knownSha256OfFile(*part.opened).has_value();
  });
}

std::string NamedFiles::sha256Of(const Part& part, const HashProgress& progress) {
  static RecentHashes recent;
  return recent.get(part.path.string() + '\0' + part.stamp, [&] {
    if (part.isWeights) return cachedSha256OfFile(*part.opened, progress);
    if (part.opened) return uncachedSha256OfFile(*part.opened, progress);
    if (settledStampOf(part.path) != part.stamp) throw FileChanged(part.path);
    const OpenedFile file(part.path);
    if (file.stamp() != part.stamp) throw FileChanged(part.path);
    return uncachedSha256OfFile(file, progress);
  });
}

void NamedFiles::requireInPlace() const {
  for (const Part& part : parts_) {
    if (part.opened ? !part.opened->isStillAtItsPath() : settledStampOf(part.path) != part.stamp)
      throw FileChanged(part.path);
  }
}

}  // namespace gesso
