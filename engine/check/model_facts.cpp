#include "engine/check/model_facts.h"

#include <algorithm>

#include "engine/check/file_kinds.h"
#include "engine/check/model_support.h"
#include "engine/core/text.h"
#include "engine/family_registry/lora_match.h"
#include "engine/formats/tensors/coded_type.h"

namespace gesso {
namespace {

std::string likelyFamilyOf(const std::vector<HeaderPtr>& headers) {
  for (const HeaderPtr& header : headers) {
    if (const char* foreign = foreignFamilyOf(*header)) return foreign;
    const Family* family = familyOf(*header);
    if (family != nullptr && family->likelyLabel == nullptr) return family->name;
  }
  for (const Family& family : allFamilies()) {
    if (family.likelyLabel == nullptr) continue;
    if (std::string label = family.likelyLabel(headers); !label.empty()) return label;
  }
  return "";
}

std::string precisionOf(const std::vector<HeaderPtr>& headers) {
  std::map<std::string, double> countByType;
  for (const HeaderPtr& header : headers) {
    for (const auto& [name, entry] : header->tensors) {
      double count = 1;
      for (const std::int64_t size : entry.shape) count *= static_cast<double>(size);
      countByType[entry.dtype] += count;
    }
  }
  if (countByType.empty()) return "";
  const std::string commonest =
      std::ranges::max_element(countByType, {}, [](const auto& t) { return t.second; })->first;
  if (findCodedType(commonest) != nullptr) return commonest.substr(0, commonest.rfind(" ("));
  const std::string type = lowerAscii(commonest);
  if (type.find(' ') != std::string::npos && !type.starts_with("f8"))
    return type.substr(0, type.rfind(" ("));
  if (type.starts_with('q')) return replaceAll("Q" + type.substr(1), "k", "K");
  return type.starts_with('f') ? "fp" + type.substr(1, type.find('_') - 1) : type;
}

}  // namespace

std::string ModelFacts::summary() const {
  std::vector<std::string> parts{family, formatBytes(bytes), precision};
  std::erase(parts, "");
  return join(parts, " · ");
}

ModelFacts readModelFacts(const Path& path, std::string_view folder) {
  ModelFacts facts;
  std::vector<HeaderPtr> headers;
  try {
    for (const Path& file : filesOfModel(path, /*withConfigs=*/false)) {
      std::error_code unreadable;
      const std::uintmax_t bytes = std::filesystem::file_size(file, unreadable);
      facts.bytes += unreadable ? 0 : bytes;
    }
    const ModelFiles files = readModelFiles(path);
    headers = files.headers();
    facts.precision = precisionOf(headers);
    if (files.checkpoint) facts.family = describeKind(*files.checkpoint);
    const std::optional<ModelSummary> supported = requireSupported(files, folder);
    if (folder == "loras" && files.checkpoint) requireUsableLora(*files.checkpoint);
    if (!supported) return facts;
    const ModelSummary& summary = *supported;
    facts.family = summary.label;
    facts.hasTextEncoder = summary.hasTextEncoder;
    facts.hasVae = summary.hasVae;
  } catch (const std::exception& failure) {
    if (facts.family.empty()) facts.family = likelyFamilyOf(headers);
    facts.fault = failure.what();
  }
  return facts;
}

}  // namespace gesso
