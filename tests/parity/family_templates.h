#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/os/files.h"

// The families' most used templates at their own size, on full-size files that are headers alone.
namespace gesso::test {

struct FamilyTemplate {
  const char* name;
  // The manifests, each of one file, that stand for those that the template names.
  std::map<std::string, std::string> files;
  int gibibytes;  // Of GPU memory, within which it must run.
};

// A template that is given this file has its prompt's rewriting switched on.
inline constexpr const char* rewriterFile =
    "text_encoders/qwen3.5_9b_qwen_image_2.1_pe_t2i.int8_convrot";

const std::vector<FamilyTemplate>& familyTemplates();

// Writes its files, and gives its flat graph with a node "shown" as the only output. Nothing if
// ../shared lacks it.
std::optional<Graph> prepareTemplate(const FamilyTemplate& which, const Path& modelsFolder);

}  // namespace gesso::test
