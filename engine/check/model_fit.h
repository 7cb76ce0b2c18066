#pragma once

#include "engine/check/model_origins.h"
#include "engine/graph/problem.h"

// Whether what is added to a model was made for it. Where the headers cannot tell, the node finds
// out when it runs.
namespace gesso {

// A whole match gives a note, a partial one a warning, and the wrong family an error.
void checkLoras(ModelOrigins& origins, std::vector<Problem>& problems);

// FreeU and the like, on a family that has no place for them.
void checkModelPatches(ModelOrigins& origins, std::vector<Problem>& problems);

void checkControlNets(ModelOrigins& origins, std::vector<Problem>& problems);

}  // namespace gesso
