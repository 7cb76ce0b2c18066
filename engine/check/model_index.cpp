#include "engine/check/model_index.h"

#include "engine/core/json.h"
#include "engine/library/diffusers_folder.h"
#include "engine/os/this_process.h"
#include "engine/recognition/model_files.h"

namespace gesso {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelFacts, family, precision, bytes, hasTextEncoder, hasVae,
                                   fault)

namespace {

// A newer build may run models that this one refuses.
std::string buildStamp() { return programStamp(); }

// Empty if a file cannot be reached.
std::string stampOf(const Path& model) {
  try {
    std::string stamp;
    for (const Path& file : filesOfModel(model, /*withConfigs=*/true)) stamp += fileStamp(file);
    if (const std::optional<Path> index = pipelineIndexIn(model)) stamp += fileStamp(*index);
    return stamp;
  } catch (const std::exception&) {
    return "";
  }
}

}  // namespace

ModelIndex::ModelIndex(Path file) : file_(std::move(file)) {
  try {
    const Json saved = parseJson(readFile(file_, 256 << 20), file_.string());
    if (saved.at("build") != buildStamp()) return;
    for (const auto& [path, entry] : saved.at("models").items())
      entries_[path] = {entry.at("stamp"), entry.at("facts").get<ModelFacts>()};
  } catch (const std::exception&) {
    entries_.clear();
  }
}

std::optional<ModelFacts> ModelIndex::known(const Path& model) {
  const auto found = entries_.find(model);
  if (found == entries_.end()) return std::nullopt;
  Entry& entry = found->second;
  entry.inUse = !entry.stamp.empty() && entry.stamp == stampOf(model);
  return entry.inUse ? std::optional(entry.facts) : std::nullopt;
}

ModelFacts ModelIndex::learn(const Path& model, std::string_view folder) {
  // The stamp is taken first, so that a file which is still being copied is read again.
  const Entry entry{stampOf(model), readModelFacts(model, folder), true};
  entries_[model] = entry;
  return entry.facts;
}

void ModelIndex::save() const {
  Json models = Json::object();
  for (const auto& [path, entry] : entries_) {
    if (entry.inUse) models[path] = {{"stamp", entry.stamp}, {"facts", entry.facts}};
  }
  try {
    writeFileAtomically(file_, compactJson({{"build", buildStamp()}, {"models", models}}));
  } catch (const Error&) {
    // It is only a cache.
  }
}

}  // namespace gesso
