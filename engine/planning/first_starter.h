#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/planning/cards.h"

// The graph that a newcomer is offered, chosen before any model is there to be planned.
namespace gesso {

// The card of the table that stands for one of this name, which may be empty or not in the table.
// Nothing for one that is older or weaker than those.
std::optional<Card> cardLike(std::string_view driversName);

// The name of the best starter that such a machine runs in about a minute, or else the quickest.
// resources/tables/first_starters.json ranks them, and a test holds it to their forecasts.
std::string firstStarterFor(const std::optional<Card>& card, std::uint64_t hostBytes);

}  // namespace gesso
