#include "engine/graph/prompt_choices.h"

#include <algorithm>
#include <charconv>
#include <ranges>
#include <vector>

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/graph/coerce.h"
#include "engine/graph/traversal.h"

namespace gesso {
namespace {

constexpr int deepestChoice = 100;
constexpr std::size_t mostWildcardFiles = 1000;
constexpr std::size_t mostWorkBytes = 64 << 20;
constexpr std::size_t npos = std::string_view::npos;

std::string withoutComments(std::string_view text) {
  const std::size_t lastClose = text.rfind("*/");
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view mark = text.substr(at, 2);
    if (mark == "//") {
      at = text.find_first_of("\r\n", at);
    } else if (mark == "/*" && lastClose != npos && lastClose >= at + 2) {
      at = text.find("*/", at + 2) + 2;
    } else {
      result += text[at++];
    }
  }
  return result;
}

class Options {
 public:
  // "3::fox" is three times as likely as "fox".
  void add(std::string_view text) {
    constexpr double heaviest = 1e9;
    const std::size_t start = std::min(text.find_first_not_of(" \t\r\n"), text.size());
    const std::string_view rest = text.substr(start);
    double weight = 0;
    const auto [end, failure] =
        std::from_chars(rest.data(), rest.data() + rest.size(), weight, std::chars_format::fixed);
    const std::string_view after = rest.substr(end - rest.data());
    const bool isWeighted =
        failure == std::errc() && after.starts_with("::") && weight >= 0 && weight <= heaviest;
    texts_.push_back(isWeighted ? after.substr(2) : text);
    totals_.push_back((totals_.empty() ? 0 : totals_.back()) + (isWeighted ? weight : 1));
  }

  // `fraction` is in [0, 1). Empty if no option has any weight.
  std::string_view at(double fraction) const {
    if (totals_.empty()) return {};
    const auto found = std::ranges::upper_bound(totals_, fraction * totals_.back());
    return found == totals_.end() ? std::string_view() : texts_[found - totals_.begin()];
  }

 private:
  std::vector<std::string_view> texts_;
  std::vector<double> totals_;
};

// Takes what follows a { from `text`, up to its } or the end.
Options takeOptions(std::string_view& text) {
  Options options;
  std::size_t start = 0;
  std::size_t at = 0;
  for (int depth = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == '{') {
      ++depth;
    } else if (text[at] == '}') {
      if (--depth < 0) break;
    } else if (text[at] == '|' && depth == 0) {
      options.add(text.substr(start, at - start));
      start = at + 1;
    }
  }
  options.add(text.substr(start, at - start));
  text.remove_prefix(std::min(at + 1, text.size()));
  return options;
}

// NAME, if `text` starts with __NAME__.
std::string_view wildcardAt(std::string_view text) {
  constexpr std::size_t longestName = 255;
  if (!text.starts_with("__") || text.starts_with("___")) return {};
  const std::string_view window = text.substr(2, longestName + 2);
  const std::size_t end = window.find("__");
  if (end == npos) return {};
  const std::string_view name = window.substr(0, end);
  const bool isName = trimmed(name) == name && name.find_first_of(",:{}|\r\n") == npos;
  return isName ? name : std::string_view();
}

class Chooser {
 public:
  Chooser(std::uint64_t seed, const WildcardSource& wildcards)
      : state_(seed), wildcards_(wildcards) {}

  ChosenPrompt run(std::string_view text) {
    write(withoutComments(text), 0);
    return std::move(chosen_);
  }

 private:
  struct File {
    std::optional<std::string> text;
    Options lines;
  };

  void write(std::string_view text, int depth) {
    if (depth > deepestChoice) {
      throw badInput(
          "Its choices and wildcards nest more than {} deep. Look for a wildcard file that names "
          "itself.",
          deepestChoice);
    }
    spend(text.size() + 1);
    while (!text.empty()) {
      if (text.starts_with('{')) {
        text.remove_prefix(1);
        const Options options = takeOptions(text);
        write(options.at(nextFraction()), depth + 1);
      } else if (const std::string name(wildcardAt(text)); !name.empty()) {
        writeWildcard(name, depth);
        text.remove_prefix(name.size() + 4);
      } else {
        const std::string_view unit = text.substr(0, text.starts_with('\\') ? 2 : 1);
        const bool isEscape = unit == "\\{" || unit == "\\}" || unit == "\\|";
        chosen_.text += isEscape ? unit.substr(1) : unit;
        text.remove_prefix(unit.size());
      }
      if (chosen_.text.size() > longestTextBytes) {
        throw badInput("With its wildcards filled in, the prompt passes {} bytes. Shorten it.",
                       longestTextBytes);
      }
    }
  }

  void writeWildcard(const std::string& name, int depth) {
    const auto [entry, isNew] = files_.try_emplace(name);
    File& file = entry->second;
    if (files_.size() > mostWildcardFiles)
      throw badInput("It names more than {} wildcard files. Use fewer.", mostWildcardFiles);
    if (isNew && wildcards_) read(name, file);
    if (file.text) return write(file.lines.at(nextFraction()), depth + 1);
    chosen_.missingWildcards.insert(name);
    chosen_.text += "__" + name + "__";
  }

  void read(const std::string& name, File& file) {
    file.text = wildcards_(name);
    if (!file.text) return;
    spend(file.text->size());
    for (std::string_view rest = *file.text; !rest.empty();) {
      const std::size_t end = std::min(rest.find_first_of("\r\n"), rest.size() - 1);
      const std::string_view line = trimmed(rest.substr(0, end + 1));
      if (!line.empty() && !line.starts_with('#')) file.lines.add(line);
      rest.remove_prefix(end + 1);
    }
  }

  // Files that name each other can multiply the work without making the prompt longer.
  void spend(std::size_t bytes) {
    workBytes_ += bytes;
    if (workBytes_ <= mostWorkBytes) return;
    throw badInput("Its wildcards come to more than {} of text. Use fewer, or shorter files.",
                   formatBytes(mostWorkBytes));
  }

  // SplitMix64, since the standard's distributions differ between libraries.
  double nextFraction() {
    state_ += 0x9E3779B97F4A7C15;
    std::uint64_t bits = (state_ ^ (state_ >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return static_cast<double>((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
  }

  std::uint64_t state_;
  const WildcardSource& wildcards_;
  std::map<std::string, File> files_;
  std::size_t workBytes_ = 0;
  ChosenPrompt chosen_;
};

std::optional<std::string> textGivenBy(const Node& node, const WildcardSource& wildcards) {
  const InputSpec text{.name = "text", .kind = InputKind::Text, .initial = ""};
  const InputSpec seed{.name = "seed", .kind = InputKind::Seed, .initial = 0};
  if (node.link(text.name) != nullptr || node.link(seed.name) != nullptr) return std::nullopt;
  try {
    return makeChoices(coerce(text, node.value(text)).asText(),
                       coerce(seed, node.value(seed)).asSeed(), wildcards)
        .text;
  } catch (const Error&) {
    return std::nullopt;  // The node reports it when it is checked or run.
  }
}

}  // namespace

ChosenPrompt makeChoices(std::string_view text, std::uint64_t seed,
                         const WildcardSource& wildcards) {
  return Chooser(seed, wildcards).run(text);
}

bool hasPromptSyntax(std::string_view text) {
  return text.find('{') != npos || text.find("\\}") != npos || text.find("\\|") != npos ||
         withoutComments(text).size() != text.size();
}

std::string escapePromptSyntax(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    // Comments have no escape, but an empty choice keeps their two marks apart.
    if ((c == '/' || c == '*') && escaped.ends_with('/')) escaped += "{}";
    if (c == '{' || c == '}') escaped += '\\';
    escaped += c;
  }
  return hasPromptSyntax(text) ? escaped : std::string(text);
}

Graph withChoicesMade(Graph flat, const WildcardSource& wildcards) {
  constexpr std::size_t mostCopiedBytes = 256 << 20;
  std::map<NodeId, std::string> texts;
  std::size_t copiedBytes = 0;
  for (const NodeId& id : traverse(flat).order) {
    Node& node = flat.nodes.at(id);
    for (Binding& binding : node.inputs | std::views::values) {
      const auto* link = std::get_if<Link>(&binding);
      const auto text = link != nullptr ? texts.find(link->node) : texts.end();
      if (text == texts.end()) continue;
      copiedBytes += text->second.size();
      binding = Value(text->second);
      if (copiedBytes > mostCopiedBytes)
        throw badInput("The prompts come to more than {}. Use fewer.",
                       formatBytes(mostCopiedBytes));
    }
    if (node.type != promptChoicesType) continue;
    if (auto text = textGivenBy(node, wildcards)) texts.emplace(id, std::move(*text));
  }
  for (const NodeId& id : texts | std::views::keys) flat.nodes.erase(id);
  return flat;
}

}  // namespace gesso
