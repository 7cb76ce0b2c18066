#include "app/server/credentials.h"

#include <algorithm>
#include <array>

#include "engine/core/text.h"

namespace gesso::server {
namespace {

bool namesCredential(const std::string& key) {
  std::string word = lowerAscii(key);
  std::erase_if(word, [](char c) { return c == '_' || c == '-' || c == ' '; });
  constexpr std::array anywhere{"apikey",   "authtoken",  "accesskey",     "privatekey",
                                "password", "credential", "authorization", "secret"};
  return word.ends_with("token") || word.ends_with("cookie") || word == "auth" ||
         std::ranges::any_of(
             anywhere, [&](const char* part) { return word.find(part) != std::string::npos; });
}

// In a workflow its values have no names, so any of them may be a key. An add-on's node that is
// neither muted nor bypassed is also in the prompt, which is then refused.
bool isIdleAddOn(const Json& node, const NodeCatalogue& catalogue) {
  constexpr int muted = 2;
  constexpr int bypassed = 4;
  return node.contains("mode") && (node["mode"] == muted || node["mode"] == bypassed) &&
         node.contains("type") && node["type"].is_string() &&
         catalogue.find(node["type"].get<std::string>()) == nullptr;
}

}  // namespace

void removeCredentials(Json& extraData, const NodeCatalogue& catalogue) {
  if (!extraData.is_structured()) return;
  if (isIdleAddOn(extraData, catalogue)) extraData.erase("widgets_values");
  for (auto member = extraData.begin(); member != extraData.end();) {
    if (extraData.is_object() && namesCredential(member.key())) {
      member = extraData.erase(member);
    } else {
      removeCredentials(*member++, catalogue);
    }
  }
}

}  // namespace gesso::server
