#include "engine/planning/first_starter.h"

#include <algorithm>
#include <array>
#include <set>

#include "engine/core/error.h"
#include "engine/library/tables.h"

namespace gesso {

std::optional<Card> cardLike(std::string_view driversName) {
  // The driver's name does not say how much memory a card has, so the least is assumed.
  std::set<int> amounts;
  for (const Card& card : knownCards()) amounts.insert(card.gibibytes);
  for (const int gibibytes : amounts) {
    try {
      return cardNamed(formatted("{} {}GB", driversName, gibibytes));
    } catch (const Error&) {
      // Another amount, then.
    }
  }
  const auto isInName = [&](const char* word) {
    return driversName.find(word) != driversName.npos;
  };
  if (std::ranges::any_of(std::array{" GT", " MX", "Quadro"}, isInName)) return std::nullopt;
  return defaultCard();
}

std::string firstStarterFor(const std::optional<Card>& card, std::uint64_t hostBytes) {
  const Json& ranking = builtInTable("first_starters");
  for (const Json& row : ranking) {
    if (card && card->rates().matrixFlops >= row.at("least_teraflops").get<double>() * 1e12 &&
        card->gibibytes >= row.at("least_gpu_gibibytes").get<int>() &&
        hostBytes >= row.at("least_host_gibibytes").get<std::uint64_t>() << 30)
      return row.at("starter");
  }
  return ranking.back().at("starter");
}

}  // namespace gesso
