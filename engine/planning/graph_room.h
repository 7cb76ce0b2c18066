#pragma once

#include <cstdint>
#include <string>

#include "engine/planning/planner.h"

// CUDA graphs get only memory that a schedule leaves over, so they never displace a weight.
namespace gesso {

// What a dry run saw of the passes that could be captured.
struct GraphNeeds {
  std::uint64_t edgeBytes = 0;  // Of their inputs and outputs. 0: there are none.
  bool areHeld = true;          // Each has been captured already.
};

struct GraphPlan {
  bool dropsOld = false;  // Before the node starts.
  bool isAllowed = false;
  std::string whyNot;
};

// Goes through a job's nodes in order.
class GraphRoom {
 public:
  GraphRoom(const Target& target, std::uint64_t heldBytes) : target_(target), bytes_(heldBytes) {}

  // Adds the graphs' bytes to the node's forecast.
  GraphPlan place(const NodeTrace& trace, const GraphNeeds& needs, NodeSchedule& node);

 private:
  const Target& target_;
  std::uint64_t bytes_;
  bool wereDropped_ = false;
};

}  // namespace gesso
