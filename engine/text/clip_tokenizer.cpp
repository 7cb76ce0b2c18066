#include "engine/text/clip_tokenizer.h"

#include <map>
#include <set>
#include <sstream>

#include "engine/text/clip_vocabulary.h"
#include "engine/text/tokenizers.h"
#include "engine/text/unicode.h"

namespace gesso {
namespace {

// Ids are the 256 bytes, the same at the end of a word, the merges, and the two markers.
constexpr std::int64_t wordEndOffset = 256;
constexpr std::int64_t firstMergeId = 512;
constexpr std::string_view startMarker = "<|startoftext|>";
constexpr std::string_view endMarker = "<|endoftext|>";

std::int64_t pairKey(std::int64_t left, std::int64_t right) { return left << 32 | right; }

bool isPrintable(int byte) { return (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD); }

}  // namespace

ClipTokenizer::ClipTokenizer()
    : markers_(R"(<\|(?:start|end)oftext\|>)"),
      words_(
          R"((?i)<\|(?:start|end)oftext\|>|'(?:s|t|re|ve|m|ll|d)|\p{L}+|\p{N}|[^ \p{L}\p{N}]+)") {
  // The list spells a printable byte as its Latin-1 character, and the others as U+0100 onwards.
  std::unordered_map<std::string, std::int64_t> idOfSymbol;
  std::int64_t id = 0;
  char32_t standIn = 0x100;
  for (const bool printable : {true, false}) {
    for (int byte = 0; byte < 256; ++byte) {
      if (isPrintable(byte) != printable) continue;
      const std::string symbol = utf8Of(printable ? static_cast<char32_t>(byte) : standIn++);
      idOfSymbol[symbol + "</w>"] = id + wordEndOffset;
      idOfSymbol[symbol] = idOfByte_[byte] = id++;
    }
  }
  std::istringstream list(clipMergeList());
  std::string left;
  std::string right;
  std::getline(list, left);
  for (id = firstMergeId; id < clipStartToken; ++id) {
    std::getline(list, left, ' ');
    std::getline(list, right);
    merges_[pairKey(idOfSymbol.at(left), idOfSymbol.at(right))] = id;
    idOfSymbol[left + right] = id;
  }
}

std::vector<std::int64_t> ClipTokenizer::encode(std::string_view text) const {
  std::vector<std::int64_t> ids;
  std::size_t done = 0;
  for (const std::string_view marker : markers_.findAll(text)) {
    const auto at = static_cast<std::size_t>(marker.data() - text.data());
    encodePlain(text.substr(done, at - done), ids);
    encodeWord(marker, ids);
    done = at + marker.size();
  }
  encodePlain(text.substr(done), ids);
  return ids;
}

void ClipTokenizer::encodePlain(std::string_view text, std::vector<std::int64_t>& ids) const {
  const std::string normal = lowerCased(cleanedForClip(text));
  for (const std::string_view word : words_.findAll(normal)) encodeWord(word, ids);
}

void ClipTokenizer::encodeWord(std::string_view word, std::vector<std::int64_t>& ids) const {
  if (word == startMarker || word == endMarker) {
    ids.push_back(word == startMarker ? clipStartToken : clipEndToken);
    return;
  }
  // Symbols by their first byte. Merging the best-ranked pair first, from a sorted set, keeps a
  // very long word from taking quadratic time.
  std::map<std::size_t, std::int64_t> symbols;
  for (std::size_t i = 0; i < word.size(); ++i) {
    symbols[i] =
        idOfByte_[static_cast<unsigned char>(word[i])] + (i + 1 == word.size() ? wordEndOffset : 0);
  }
  const auto mergeAt = [&](auto symbol) -> std::int64_t {
    if (symbol == symbols.end() || std::next(symbol) == symbols.end()) return 0;
    const auto merge = merges_.find(pairKey(symbol->second, std::next(symbol)->second));
    return merge == merges_.end() ? 0 : merge->second;
  };
  std::set<std::pair<std::int64_t, std::size_t>> candidates;
  const auto consider = [&](auto symbol) {
    if (const std::int64_t merged = mergeAt(symbol)) candidates.emplace(merged, symbol->first);
  };
  for (auto symbol = symbols.begin(); symbol != symbols.end(); ++symbol) consider(symbol);
  while (!candidates.empty()) {
    const auto [merged, position] = candidates.extract(candidates.begin()).value();
    const auto symbol = symbols.find(position);
    if (mergeAt(symbol) != merged) continue;  // An earlier merge took one of the two.
    symbol->second = merged;
    symbols.erase(std::next(symbol));
    consider(symbol);
    if (symbol != symbols.begin()) consider(std::prev(symbol));
  }
  for (const auto& [position, id] : symbols) ids.push_back(id);
}

}  // namespace gesso
