#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "engine/formats/graph/import_note.h"

// The shortcuts that changed a result by more than rounding. A saved file lists them.
namespace gesso {

struct Approximation {
  // An option asks for these, so a graph does not hold them.
  static constexpr const char* stalePatches = "stale_patches";
  static constexpr const char* bf16 = "bf16";
  // A node asks for these.
  static constexpr const char* stepCache = "step_cache";
  static constexpr const char* vaeTiles = "vae_tiles";
  static constexpr const char* roundedKeys = "rounded_keys";

  std::string kind;
  std::map<std::string, double> settings;

  auto operator<=>(const Approximation&) const = default;
};

using Approximations = std::set<Approximation>;

// A picture's `gesso_approximations` text: one line of JSON.
std::string approximationsText(const Approximations& approximations);
// A text that cannot be read gives an approximation of unknown kind, so that the picture is never
// taken for exact.
Approximations parseApproximations(std::string_view text);

// Tells the user what the approximation means for running the picture's graph again.
ImportNote importNoteOn(const Approximation& approximation);

}  // namespace gesso
