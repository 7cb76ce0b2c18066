#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/text/unicode.h"

namespace gesso {

// Byte-pair encoding, as CLIP and Llama share it.

// Vocabularies spell a printable byte as its Latin-1 character, and the others as U+0100 onwards.
inline bool spellsItself(int byte) {
  return (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
}

inline std::array<std::string, 256> byteSpellings() {
  std::array<std::string, 256> spellings;
  char32_t standIn = 0x100;
  for (int byte = 0; byte < 256; ++byte)
    spellings.at(byte) = utf8Of(spellsItself(byte) ? static_cast<char32_t>(byte) : standIn++);
  return spellings;
}

// Merges neighbours, the lowest resulting id first, and appends what is left to `ids`. `mergeOf`
// gives the id of two symbols together, or −1. A sorted set of the candidates keeps a very long
// word from taking quadratic time.
template <typename MergeOf>
void mergePairs(const std::vector<std::int64_t>& word, const MergeOf& mergeOf,
                std::vector<std::int64_t>& ids) {
  std::map<std::size_t, std::int64_t> symbols;
  for (std::size_t i = 0; i < word.size(); ++i) symbols[i] = word[i];
  const auto mergeAt = [&](auto symbol) -> std::int64_t {
    if (symbol == symbols.end() || std::next(symbol) == symbols.end()) return -1;
    return mergeOf(symbol->second, std::next(symbol)->second);
  };
  std::set<std::pair<std::int64_t, std::size_t>> candidates;
  const auto consider = [&](auto symbol) {
    if (const std::int64_t merged = mergeAt(symbol); merged >= 0)
      candidates.emplace(merged, symbol->first);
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
