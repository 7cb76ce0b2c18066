#include "engine/text/a1111_syntax.h"

#include <algorithm>

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/text/prompt_syntax.h"

namespace gesso {
namespace {

constexpr double stress = 1.1;

// A1111 spells a break as a segment like any other, so inside brackets it turns into a word.
constexpr std::string_view breakWord = "BREAK";
constexpr double breakWeight = -1;

class EmphasisParser {
 public:
  std::vector<PromptSegment> parse(std::string_view prompt) {
    static const Pattern pieces(R"re(\\[][()\\]?|:\s*+[+-]?[.\d]++\s*+\)|[][():]|[^][()\\:]++)re");
    for (const std::string_view piece : pieces.findAll(prompt)) take(piece);
    for (const std::size_t start : round_) scaleFrom(start, stress);
    for (const std::size_t start : square_) scaleFrom(start, 1 / stress);
    std::vector<PromptSegment> merged;
    for (const PromptSegment& segment : segments_) {
      if (merged.empty() || merged.back().weight != segment.weight)
        merged.push_back({.weight = segment.weight});
      merged.back().text += segment.text;
    }
    return merged;
  }

 private:
  void take(std::string_view piece) {
    if (piece.starts_with('\\')) {
      segments_.push_back({std::string(piece.substr(1))});
    } else if (piece == "(" || piece == "[") {
      (piece == "(" ? round_ : square_).push_back(segments_.size());
      checkBracketDepth(round_.size() + square_.size());
    } else if (piece.ends_with(')') && !round_.empty()) {
      close(round_, piece == ")" ? stress : statedWeight(piece.substr(1, piece.size() - 2)));
    } else if (piece == "]" && !square_.empty()) {
      close(square_, 1 / stress);
    } else {
      addText(piece);
    }
  }

  static double statedWeight(std::string_view text) {
    if (const auto weight = parseWeight(text)) return *weight;
    throw badInput("{} cannot be a weight. Use a number such as 1.2.", inQuotes(text));
  }

  void addText(std::string_view text) {
    static const Pattern breaks(R"(\bBREAK\b)");
    for (const std::string_view word : breaks.findAll(text)) {
      const std::size_t before = word.data() - text.data();
      segments_.push_back({std::string(text.substr(0, before))});
      segments_.push_back({std::string(breakWord), breakWeight});
      text.remove_prefix(before + word.size());
    }
    segments_.push_back({std::string(text)});
  }

  void close(std::vector<std::size_t>& open, double factor) {
    scaleFrom(open.back(), factor);
    open.pop_back();
  }

  void scaleFrom(std::size_t start, double factor) {
    for (std::size_t i = start; i < segments_.size(); ++i) segments_[i].weight *= factor;
  }

  std::vector<PromptSegment> segments_;
  // The first segment in each bracket that is open.
  std::vector<std::size_t> round_;
  std::vector<std::size_t> square_;
};

// Embeddings are found by the tokens of their names, so letter case and spacing do not matter.
class BareNames {
 public:
  struct Match {
    std::vector<std::int64_t> ids;
    std::size_t tokens = 1;  // Of the text, which they replace.
  };

  BareNames(const ClipTokenizer& tokenizer, const PromptReading& reading) : reading_(reading) {
    for (const std::string& name : reading.bareNames) {
      if (auto tokens = tokenizer.encode(name); !tokens.empty())
        names_.push_back({std::move(tokens), &name});
    }
    std::ranges::stable_sort(names_, std::greater(),
                             [](const Name& name) { return name.tokens.size(); });
  }

  // The longest usable embedding that `text` starts with, or else its first token.
  Match next(std::span<const std::int64_t> text) const {
    for (const Name& name : names_) {
      const std::size_t length = name.tokens.size();
      if (length > text.size() || !std::ranges::equal(name.tokens, text.first(length))) continue;
      if (auto ids = reading_.embeddingIds(*name.text); !ids.empty())
        return {std::move(ids), length};
    }
    return {{text.front()}};
  }

 private:
  struct Name {
    std::vector<std::int64_t> tokens;
    const std::string* text;
  };

  const PromptReading& reading_;
  std::vector<Name> names_;
};

// How many tokens follow a comma near the end of a full chunk. They move on with the next token.
std::size_t tokensAfterLateComma(std::span<const std::int64_t> chunk, std::int64_t comma) {
  constexpr std::size_t reach = 20;
  const auto tail = chunk.last(reach);
  return (std::find(tail.rbegin(), tail.rend(), comma) - tail.rbegin()) % reach;
}

}  // namespace

void addA1111Prompt(std::string_view prompt, const ClipTokenizer& tokenizer,
                    const PromptReading& reading, ChunkBuilder& chunks) {
  const BareNames names(tokenizer, reading);
  const std::int64_t comma = tokenizer.encode(",").front();
  for (const PromptSegment& segment : EmphasisParser().parse(prompt)) {
    if (segment.text == breakWord && segment.weight == breakWeight) {
      chunks.nextChunk();
      continue;
    }
    const std::vector<std::int64_t> tokens = tokenizer.encode(segment.text);
    for (std::span rest(tokens); !rest.empty();) {
      if (chunks.room() == 0)
        chunks.nextChunk(rest.front() == comma ? 0 : tokensAfterLateComma(chunks.ids(), comma));
      const BareNames::Match match = names.next(rest);
      if (match.ids.size() > chunks.room() && !chunks.ids().empty()) chunks.nextChunk();
      chunks.add(match.ids, segment.weight);
      rest = rest.subspan(match.tokens);
    }
  }
}

std::vector<PromptSegment> a1111Segments(std::string_view prompt) {
  std::vector<PromptSegment> segments = EmphasisParser().parse(prompt);
  std::erase_if(segments, [](const PromptSegment& segment) {
    return segment.text == breakWord && segment.weight == breakWeight;
  });
  return segments;
}

}  // namespace gesso
