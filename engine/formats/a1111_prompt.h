#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/formats/import_note.h"

namespace gesso {

struct LoraTag {
  std::string name;
  double textStrength = 1;
  double modelStrength = 1;
  bool operator==(const LoraTag&) const = default;
};

struct A1111Prompt {
  std::string text;  // Without its <kind:…> tags, and otherwise as it was.
  std::vector<LoraTag> loras;
  std::vector<ImportNote> notes;  // On no node.
};

// A1111 leaves the tags of a negative prompt in its text.
A1111Prompt readA1111Prompt(std::string_view prompt, bool isNegative);

std::string loraTagText(const LoraTag& lora);

}  // namespace gesso
