#pragma once

#include <string>

#include "engine/graph/graph.h"
#include "engine/text/tokenizers.h"
#include "tests/parity/seeded_models.h"

// ComfyUI's official templates, on files that have the published models' names, types and shapes.
// Neither is in the repository: they are read from what tests/gpu/gather made, or from ../shared.
namespace gesso::test {

struct Template {
  const char* name;
  const char* layout;  // Of its checkpoint.
};

// tests/gpu/gather names the same files.
inline constexpr Template sdxlTemplate{"image_sdxl_simple", "sdxl-base"};
inline constexpr Template fluxTemplate{"flux_schnell", "flux1-schnell-fp8"};

// Whether its graph and its layout are both there.
bool isAvailable(const Template& which);

// Unedited. A Workbench runs it with the VAEDecode node probed, in the place of its SaveImage.
Graph openTemplate(const Template& which);

// Writes its checkpoint under the name that its graph asks for, and gives the path.
Path writeCheckpointOf(const Template& which, const Path& modelsFolder, Contents contents);

// Writes a safetensors file in any published layout.
void writeLayout(const std::string& layout, const Path& file, Contents contents);

// For any prompt, where no tokenizer library is built: each word is one token.
const Tokenizers& wordTokenizers();

}  // namespace gesso::test
