#pragma once

#include "engine/recognition/naming/renaming.h"

// Layers that several transformers name alike: first in Black Forest Labs' way, then in diffusers'.
namespace gesso::mmdit {

// The names of each block of a stack that the file has. Both end with a dot.
std::vector<std::pair<std::string, std::string>> blocksIn(const Renaming& names, const char* first,
                                                          const char* other);

// The two layers that embed a timestep or another vector.
void addEmbedder(Renaming& names, const std::string& first, const std::string& other);
// The norms of queries and keys. diffusers' names for them are `otherStem` and a letter.
void addHeadNorms(Renaming& names, const std::string& first, const std::string& otherStem);
// A double block's way into and out of attention, for the text and for the picture.
void addJointAttention(Renaming& names, const std::string& first, const std::string& other);

}  // namespace gesso::mmdit
