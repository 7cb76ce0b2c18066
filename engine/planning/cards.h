#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "engine/planning/target.h"

// Common GPUs, from their published figures, so that a plan can be made for one that is not there.
namespace gesso {

struct Card {
  std::string_view model;  // "RTX 4060 Ti", which may come with several amounts of memory.
  int gibibytes = 0;
  int capability = 0;  // 86 is compute capability 8.6.
  int multiprocessors = 0;
  double fp32Teraflops = 0;  // At the boost clock.
  double memoryGigabytesPerSecond = 0;
  double busGigabytesPerSecond = 0;

  // "RTX 4060 Ti 16GB"
  std::string name() const;
  // What a program can allocate of its memory.
  std::uint64_t usableBytes() const;
  Rates rates() const;
};

std::span<const Card> knownCards();

// Takes "4090", "rtx-4090", "RTX 3060 12GB" or the driver's name for the card. Throws an Error that
// lists the choices unless that is exactly one card.
const Card& cardNamed(std::string_view name);

// What is assumed of a GPU that is neither named nor measured.
const Card& defaultCard();

}  // namespace gesso
