#pragma once

#include "engine/text/chunk_builder.h"
#include "engine/text/clip_tokenizer.h"
#include "engine/text/prompt_syntax.h"

namespace gesso {

// Reads a prompt as A1111 and Forge do with their default settings. Nested weights multiply, `[x]`
// lowers one, BREAK starts a chunk, a full chunk is cut at a comma near its end, and an embedding
// is called by its bare name.
void addA1111Prompt(std::string_view prompt, const ClipTokenizer& tokenizer,
                    const PromptReading& reading, ChunkBuilder& chunks);

// Only the weights of that syntax, for an encoder that has no chunks.
std::vector<PromptSegment> a1111Segments(std::string_view prompt);

}  // namespace gesso
