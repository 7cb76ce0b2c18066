#pragma once

#include <regex>
#include <set>

#include "engine/core/json.h"
#include "tests/parity/seeded_models.h"

namespace gesso::test {

// A models folder in which published files' names lead to tiny seeded ones, as the files in
// tests/reference/stand_ins say.
class StandIns {
 public:
  explicit StandIns(Path folder) : folder_(std::move(folder)) {
    const std::set<Path> lists(std::filesystem::directory_iterator(referenceFolder() / "stand_ins"),
                               {});
    for (const Path& list : lists) {
      for (const Json& entry : parseJson(readFile(list, 1 << 20), list.string())) {
        Rule rule{.names = std::regex(entry.at("names").get<std::string>(), std::regex::icase),
                  .manifests = entry.value("with", std::vector<std::string>()),
                  .file = entry.at("file")};
        rule.manifests.push_back(entry.at("manifest"));
        rules_.push_back(std::move(rule));
      }
    }
  }

  // `name` starts with its folder. False if no file stands for it.
  bool provide(const std::string& name) {
    const auto rule = std::ranges::find_if(
        rules_, [&](const Rule& each) { return std::regex_search(name, each.names); });
    if (rule == rules_.end()) return false;
    for (const std::string& manifest : rule->manifests) {
      if (written_.insert(manifest).second) writeSeededModel(manifest, folder_);
    }
    const Path link = folder_ / name;
    std::filesystem::create_directories(link.parent_path());
    if (!std::filesystem::exists(link)) std::filesystem::create_symlink(folder_ / rule->file, link);
    return true;
  }

 private:
  struct Rule {
    std::regex names;
    std::vector<std::string> manifests;
    std::string file;
  };

  Path folder_;
  std::vector<Rule> rules_;
  std::set<std::string> written_;
};

}  // namespace gesso::test
