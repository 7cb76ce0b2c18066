#include "engine/planning/cards.h"

#include <array>
#include <cctype>
#include <vector>

#include "engine/core/error.h"
#include "engine/core/text.h"

namespace gesso {
namespace {

// 16 lanes of PCIe 3 give 16 GB/s, and each generation doubles that. Smaller chips have 8 lanes.
constexpr auto cards = std::to_array<Card>({
    {"GTX 1060", 3, 61, 9, 3.9, 192, 16},
    {"GTX 1060", 6, 61, 10, 4.4, 192, 16},
    {"GTX 1070", 8, 61, 15, 6.5, 256, 16},
    {"GTX 1080", 8, 61, 20, 8.9, 320, 16},
    {"GTX 1080 Ti", 11, 61, 28, 11.3, 484, 16},
    {"GTX 1650", 4, 75, 14, 3.0, 128, 16},
    {"GTX 1660", 6, 75, 22, 5.0, 192, 16},
    {"GTX 1660 Super", 6, 75, 22, 5.0, 336, 16},
    {"GTX 1660 Ti", 6, 75, 24, 5.4, 288, 16},
    {"RTX 2060", 6, 75, 30, 6.5, 336, 16},
    {"RTX 2060", 12, 75, 34, 7.2, 336, 16},
    {"RTX 2060 Super", 8, 75, 34, 7.2, 448, 16},
    {"RTX 2070", 8, 75, 36, 7.5, 448, 16},
    {"RTX 2070 Super", 8, 75, 40, 9.1, 448, 16},
    {"RTX 2080", 8, 75, 46, 10.1, 448, 16},
    {"RTX 2080 Super", 8, 75, 48, 11.2, 496, 16},
    {"RTX 2080 Ti", 11, 75, 68, 13.4, 616, 16},
    {"RTX 3050", 6, 86, 18, 6.8, 168, 16},
    {"RTX 3050", 8, 86, 20, 9.1, 224, 16},
    {"RTX 3050 Laptop", 4, 86, 16, 5.5, 192, 16},
    {"RTX 3060", 8, 86, 28, 12.7, 240, 32},
    {"RTX 3060", 12, 86, 28, 12.7, 360, 32},
    {"RTX 3060 Laptop", 6, 86, 30, 10.9, 336, 16},
    {"RTX 3060 Ti", 8, 86, 38, 16.2, 448, 32},
    {"RTX 3070", 8, 86, 46, 20.3, 448, 32},
    {"RTX 3070 Laptop", 8, 86, 40, 16.0, 448, 16},
    {"RTX 3070 Ti", 8, 86, 48, 21.7, 608, 32},
    {"RTX 3080", 10, 86, 68, 29.8, 760, 32},
    {"RTX 3080", 12, 86, 70, 30.6, 912, 32},
    {"RTX 3080 Ti", 12, 86, 80, 34.1, 912, 32},
    {"RTX 3090", 24, 86, 82, 35.6, 936, 32},
    {"RTX 3090 Ti", 24, 86, 84, 40.0, 1008, 32},
    {"RTX 4050 Laptop", 6, 89, 20, 9.0, 192, 16},
    {"RTX 4060", 8, 89, 24, 15.1, 272, 16},
    {"RTX 4060 Laptop", 8, 89, 24, 11.6, 256, 16},
    {"RTX 4060 Ti", 8, 89, 34, 22.1, 288, 16},
    {"RTX 4060 Ti", 16, 89, 34, 22.1, 288, 16},
    {"RTX 4070", 12, 89, 46, 29.1, 504, 32},
    {"RTX 4070 Laptop", 8, 89, 36, 15.6, 256, 16},
    {"RTX 4070 Super", 12, 89, 56, 35.5, 504, 32},
    {"RTX 4070 Ti", 12, 89, 60, 40.1, 504, 32},
    {"RTX 4070 Ti Super", 16, 89, 66, 44.1, 672, 32},
    {"RTX 4080", 16, 89, 76, 48.7, 717, 32},
    {"RTX 4080 Laptop", 12, 89, 58, 24.7, 432, 16},
    {"RTX 4080 Super", 16, 89, 80, 52.2, 736, 32},
    {"RTX 4090", 24, 89, 128, 82.6, 1008, 32},
    {"RTX 4090 Laptop", 16, 89, 76, 33.0, 576, 32},
    {"RTX 5060", 8, 120, 30, 19.2, 448, 32},
    {"RTX 5060 Laptop", 8, 120, 26, 9.7, 384, 32},
    {"RTX 5060 Ti", 8, 120, 36, 23.7, 448, 32},
    {"RTX 5060 Ti", 16, 120, 36, 23.7, 448, 32},
    {"RTX 5070", 12, 120, 48, 30.9, 672, 64},
    {"RTX 5070 Laptop", 8, 120, 36, 13.1, 384, 32},
    {"RTX 5070 Ti", 16, 120, 70, 43.9, 896, 64},
    {"RTX 5080", 16, 120, 84, 56.3, 960, 64},
    {"RTX 5090", 32, 120, 170, 104.8, 1792, 64},
    {"RTX 5090 Laptop", 24, 120, 82, 31.8, 896, 32},
});

// What tells one card's name from another's, however it is spelt.
struct CardName {
  explicit CardName(std::string_view name) {
    std::string text = replaceAll(lowerAscii(name), "mobile", "laptop");
    for (const char* word : {"nvidia", "geforce", "gtx", "rtx", "gpu", "gib", "gb"})
      text = replaceAll(text, word, " ");
    for (std::size_t i = 0; i < text.size(); ++i) {
      const auto letter = static_cast<unsigned char>(text[i]);
      if (std::isalpha(letter) != 0) variant += text[i];
      if (std::isdigit(letter) == 0) continue;
      const std::size_t end = std::min(text.find_first_not_of("0123456789", i), text.size());
      (number.empty() ? number : gibibytes) += text.substr(i, end - i);
      i = end < text.size() && text[end] == 'g' ? end : end - 1;
    }
  }

  std::string number;     // "4070"
  std::string variant;    // "tisuper"
  std::string gibibytes;  // Empty if the name does not say.
};

std::string listOf(const std::vector<const Card*>& choices) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const Card* card : choices) names.push_back(card->name());
  return join(names, ", ");
}

}  // namespace

std::string Card::name() const { return formatted("{} {}GB", model, gibibytes); }

// The driver and the card's firmware keep the rest.
std::uint64_t Card::usableBytes() const {
  const std::uint64_t mebibytes = 1024ULL * gibibytes;
  return (mebibytes - mebibytes / 100 - 300) << 20;
}

Rates Card::rates() const {
  // With sums in fp32, a GeForce's tensor cores multiply 16-bit numbers this much faster.
  const double tensorGain = model.starts_with("GTX") ? 1 : capability < 80 ? 4 : 2;
  // The shares of each peak are assumptions about what the libraries reach.
  const double fp32 = 0.85 * fp32Teraflops * 1e12;
  const double half = tensorGain * fp32;
  return {.matrixFlops = half,
          .convolutionFlops = half,
          .attentionFlops = 0.8 * half,
          .bytes = 0.75 * memoryGigabytesPerSecond * 1e9,
          .operations = 7e4,
          .diskBytes = 4e9,
          .busBytes = 0.7 * busGigabytesPerSecond * 1e9,
          .overlaps = true,
          .extraSecondsPerFp32Flop = 1 / fp32 - 1 / half};
}

std::span<const Card> knownCards() { return cards; }

const Card& cardNamed(std::string_view name) {
  const CardName wanted(name);
  std::vector<const Card*> all;
  std::vector<const Card*> sameNumber;
  std::vector<const Card*> matches;
  for (const Card& card : cards) {
    const CardName own(card.name());
    all.push_back(&card);
    if (own.number != wanted.number) continue;
    sameNumber.push_back(&card);
    if (own.variant == wanted.variant &&
        (wanted.gibibytes.empty() || own.gibibytes == wanted.gibibytes))
      matches.push_back(&card);
  }
  if (matches.size() == 1) return *matches.front();
  if (!matches.empty())
    throw badInput("{} is more than one card. Name one of: {}.", inQuotes(name), listOf(matches));
  throw badInput(
      "Gesso has no figures for a card {}. Name one like it, with --vram if its memory differs: "
      "{}.",
      inQuotes(name), listOf(sameNumber.empty() ? all : sameNumber));
}

const Card& defaultCard() { return cardNamed("RTX 3060 12GB"); }

}  // namespace gesso
