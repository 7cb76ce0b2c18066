#include "engine/text/t5_tokenizer.h"

#include <sentencepiece_processor.h>

#include "engine/core/error.h"

asm(".pushsection .rodata\n"
    "gessoT5VocabularyStart:\n"
    ".incbin \"" GESSO_T5_VOCABULARY
    "\"\n"
    "gessoT5VocabularyEnd:\n"
    ".popsection");

// NOLINTBEGIN(modernize-avoid-c-arrays)
extern "C" __attribute__((visibility("hidden"))) const char gessoT5VocabularyStart[];
extern "C" __attribute__((visibility("hidden"))) const char gessoT5VocabularyEnd[];
// NOLINTEND(modernize-avoid-c-arrays)

namespace gesso {
namespace {

void require(const sentencepiece::util::Status& status) {
  if (!status.ok())
    throw runFailed("SentencePiece failed: {}. Build Gesso again.", status.ToString());
}

}  // namespace

struct T5Tokenizer::Library {
  sentencepiece::SentencePieceProcessor mapping;     // Only replaces characters.
  sentencepiece::SentencePieceProcessor opening;     // Puts a space before the text.
  sentencepiece::SentencePieceProcessor continuing;  // Does not.
};

T5Tokenizer::T5Tokenizer()
    : library_(std::make_shared<Library>()),
      markers_(R"(<pad>|</s>|<unk>|<extra_id_[1-9]?[0-9]>)"),
      graphemes_(R"(\X)"),
      characters_("(?s).") {
  // A later field of a protocol buffer overrides. In normalizer_spec, field 2 is the map of
  // characters, and 3, 4 and 5 add, merge and escape spaces.
  const auto load = [](auto& processor, std::initializer_list<char> cleared) {
    std::string fields;
    for (const char number : cleared)
      fields += {static_cast<char>(number << 3 | (number == 2 ? 2 : 0)), '\0'};
    require(processor.LoadFromSerializedProto(
        std::string(gessoT5VocabularyStart, gessoT5VocabularyEnd) + '\x1A' +
        static_cast<char>(fields.size()) + fields));
  };
  load(library_->mapping, {3, 4, 5});
  load(library_->opening, {2});
  load(library_->continuing, {2, 3});
}

// The fast tokenizer replaces a grapheme of under six bytes by what its shortest mapped start maps
// to, and a longer one character by character.
std::string T5Tokenizer::normalised(std::string_view text) const {
  std::string result;
  for (const std::string_view grapheme : graphemes_.findAll(text)) {
    std::string start;
    std::string mapped;
    for (const std::string_view character : characters_.findAll(grapheme)) {
      mapped += library_->mapping.Normalize(character);
      if (grapheme.size() >= 6) continue;
      const std::string whole = library_->mapping.Normalize(start += character);
      if (whole == (start == character ? start : mapped)) continue;
      mapped = whole;
      break;
    }
    result += mapped;
  }
  // The map leaves this one kind of white space, which is stripped from the end like any other.
  while (result.ends_with(' ') || result.ends_with("\u0085"))
    result.resize(result.size() - (result.back() == ' ' ? 1 : 2));
  return result;
}

std::vector<std::int64_t> T5Tokenizer::encode(std::string_view text) const {
  constexpr std::string_view extra = "<extra_id_";
  constexpr std::int64_t firstExtraId = 32099;  // They count down.
  std::vector<std::int64_t> ids;
  std::size_t done = 0;
  for (const std::string_view marker : markers_.findAll(text)) {
    const auto at = static_cast<std::size_t>(marker.data() - text.data());
    encodePlain(text.substr(done, at - done), done == 0, ids);
    ids.push_back(marker.starts_with(extra)
                      ? firstExtraId - std::stoi(std::string(marker.substr(extra.size())))
                      : library_->opening.PieceToId(marker));
    done = at + marker.size();
  }
  encodePlain(text.substr(done), done == 0, ids);
  return ids;
}

void T5Tokenizer::encodePlain(std::string_view text, bool isFirst,
                              std::vector<std::int64_t>& ids) const {
  const std::string plain = normalised(text);
  // SentencePiece drops a leading space, which here counts after a marker.
  const bool opens = isFirst || plain.starts_with(' ');
  std::vector<int> pieces;
  require((opens ? library_->opening : library_->continuing).Encode(plain, &pieces));
  // "!!!" and "!!!!" score the same in either order. Rounding decides it in SentencePiece, while
  // the fast tokenizer's sums are exact, and it puts the longer last.
  for (std::size_t i = 1; i < pieces.size(); ++i) {
    for (std::size_t j = i; j > 0; --j) {
      const std::string& first = library_->opening.IdToPiece(pieces[j - 1]);
      const std::string& second = library_->opening.IdToPiece(pieces[j]);
      if (first.size() <= second.size() || first + second != second + first) break;
      std::swap(pieces[j - 1], pieces[j]);
    }
  }
  ids.insert(ids.end(), pieces.begin(), pieces.end());
}

}  // namespace gesso
