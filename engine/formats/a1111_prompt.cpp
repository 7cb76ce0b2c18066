#include "engine/formats/a1111_prompt.h"

#include <algorithm>
#include <optional>

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/formats/a1111_settings.h"

namespace gesso {
namespace {

constexpr std::size_t mostTags = 100;
constexpr std::string_view wordLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

// `arguments` is NAME:TEXT:MODEL, where the strengths may be left out, or named te= and unet=.
void readLora(std::string_view arguments, A1111Prompt& prompt) {
  const std::string_view name = arguments.substr(0, arguments.find(':'));
  std::optional<double> text;
  std::optional<double> model;
  bool isWhole = true;
  int position = 0;
  for (std::size_t at = name.size(); at < arguments.size();) {
    const std::size_t end = std::min(arguments.find(':', at + 1), arguments.size());
    const std::string_view item = trimmed(arguments.substr(at + 1, end - at - 1));
    at = end;
    const std::size_t equals = item.find('=');
    const bool isNamed = equals != std::string_view::npos;
    const std::optional<double> number = a1111Number(isNamed ? item.substr(equals + 1) : item);
    if (!isNamed) ++position;
    if (number && (isNamed ? item.starts_with("te=") : position == 1)) {
      text = number;
    } else if (number && (isNamed ? item.starts_with("unet=") : position == 2)) {
      model = number;
    } else {
      isWhole = false;
    }
  }
  prompt.loras.push_back(
      {std::string(trimmed(name)), text.value_or(1), model.value_or(text.value_or(1))});
  if (isWhole) return;
  prompt.notes.push_back(
      {Likeness::Different, "",
       formatted("Of the LoRA tag {}, only the name and plain strengths are used.",
                 inQuotes(arguments))});
}

void takeTags(std::string_view text, A1111Prompt& prompt) {
  std::size_t tags = 0;
  std::size_t copied = 0;
  for (std::size_t at = text.find('<'); at != std::string_view::npos; at = text.find('<', at + 1)) {
    const std::size_t colon = text.find_first_not_of(wordLetters, at + 1);
    if (colon == std::string_view::npos || colon == at + 1 || text[colon] != ':') continue;
    const std::size_t end = text.find('>', colon);
    if (end == std::string_view::npos) break;
    if (end == colon + 1) continue;
    if (++tags > mostTags) throw badInput("its prompt has more than {} <…> tags", mostTags);
    const std::string_view kind = text.substr(at + 1, colon - at - 1);
    if (kind == "lora" || kind == "lyco") {
      readLora(text.substr(colon + 1, end - colon - 1), prompt);
    } else {
      prompt.notes.push_back({Likeness::Different, "",
                              formatted("The tag {} is left out: Gesso reads only LoRA tags.",
                                        inQuotes(text.substr(at, end + 1 - at)))});
    }
    prompt.text += text.substr(copied, at - copied);
    copied = end + 1;
    at = end;
  }
  prompt.text += text.substr(copied);
}

// The first [from:to:when] or [this|that], or nothing.
std::string_view firstEdit(std::string_view text) {
  struct Bracket {
    std::size_t start = 0;
    std::size_t lastColon = 0;
    bool hasBar = false;
  };
  std::vector<Bracket> open;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '[' || c == '(') open.push_back({at});
    if (open.empty()) continue;
    if (c == ':') open.back().lastColon = at;
    if (c == '|') open.back().hasBar = true;
    if (c != ']' && c != ')') continue;
    const Bracket closed = open.back();
    open.pop_back();
    if (c != ']' || text[closed.start] != '[') continue;
    if (closed.hasBar ||
        (closed.lastColon > 0 &&
         a1111Number(text.substr(closed.lastColon + 1, at - closed.lastColon - 1)))) {
      return text.substr(closed.start, at + 1 - closed.start);
    }
  }
  return {};
}

bool hasAnd(std::string_view text) {
  const auto isLetter = [&](std::size_t at) {
    return at < text.size() && wordLetters.find(text[at]) != std::string_view::npos;
  };
  for (std::size_t at = text.find("AND"); at != std::string_view::npos;
       at = text.find("AND", at + 1)) {
    if ((at == 0 || !isLetter(at - 1)) && !isLetter(at + 3)) return true;
  }
  return false;
}

}  // namespace

A1111Prompt readA1111Prompt(std::string_view prompt, bool isNegative) {
  A1111Prompt result;
  if (isNegative) {
    result.text = prompt;
  } else {
    takeTags(prompt, result);
  }
  if (const std::string_view edit = firstEdit(result.text); !edit.empty()) {
    result.notes.push_back(
        {Likeness::Different, "",
         formatted("Prompt editing, as in {}, is read as plain words. ConditioningSetTimestepRange "
                   "changes a prompt during a run.",
                   inQuotes(edit))});
  }
  if (!isNegative && hasAnd(result.text)) {
    result.notes.push_back({Likeness::Different, "",
                            "AND is read as a plain word. ConditioningCombine mixes prompts."});
  }
  return result;
}

std::string loraTagText(const LoraTag& lora) {
  if (lora.textStrength == lora.modelStrength)
    return formatted("<lora:{}:{}>", lora.name, lora.textStrength);
  return formatted("<lora:{}:{}:{}>", lora.name, lora.textStrength, lora.modelStrength);
}

}  // namespace gesso
