#include "engine/formats/graph/approximations.h"

#include <cmath>

#include "engine/core/error.h"
#include "engine/core/json.h"

namespace gesso {

std::string approximationsText(const Approximations& approximations) {
  Json list = Json::array();
  for (const auto& [kind, settings] : approximations) {
    Json& entry = list.emplace_back(Json{{"kind", kind}});
    for (const auto& [name, value] : settings)
      entry[name] = value == std::round(value) ? Json(std::llround(value)) : Json(value);
  }
  return compactJson(list);
}

Approximations parseApproximations(std::string_view text) {
  constexpr std::size_t longestText = 1 << 16;
  if (text.empty()) return {};
  const Json list = Json::parse(text.substr(0, longestText), nullptr, /*allow_exceptions=*/false);
  if (!list.is_array()) return {Approximation()};
  Approximations approximations;
  for (const Json& entry : list) {
    Approximation approximation;
    for (const auto& [name, value] : entry.items()) {
      if (name == "kind" && value.is_string()) approximation.kind = value.get<std::string>();
      if (value.is_number()) approximation.settings[name] = value.get<double>();
    }
    approximations.insert(std::move(approximation));
  }
  return approximations;
}

ImportNote importNoteOn(const Approximation& approximation) {
  const std::string& kind = approximation.kind;
  const auto setting = [&](const char* name) {
    const auto found = approximation.settings.find(name);
    return found == approximation.settings.end() ? "?" : formatted("{:g}", found->second);
  };
  if (kind == Approximation::stalePatches) {
    return {
        Likeness::Close, "",
        formatted("It was made on several devices with stale patches (--lanes {} --stages {} "
                  "--patches {} --exact-steps {}), which its graph does not ask for.",
                  setting("lanes"), setting("stages"), setting("patches"), setting("exact_steps"))};
  }
  if (kind == Approximation::bf16)
    return {Likeness::Close, "", "It was made with --bf16, which its graph does not ask for."};
  if (kind == Approximation::stepCache) {
    return {.message = formatted("A step cache with an interval of {} approximated it, as its "
                                 "graph asks. Without that node it would differ.",
                                 setting("interval"))};
  }
  if (kind == Approximation::vaeTiles) {
    return {.message = formatted("A VAE approximated it in tiles of {} pixels, as its graph asks. "
                                 "Without tiles it would differ.",
                                 setting("tile_size"))};
  }
  if (kind == Approximation::roundedKeys) {
    return {.message = formatted("Its prompt's keys and values were rounded to {} bits, as its "
                                 "graph asks. Without that it would differ.",
                                 setting("bits"))};
  }
  return {Likeness::Close, "", "It was approximated in a way that this Gesso does not know."};
}

}  // namespace gesso
