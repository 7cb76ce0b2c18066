#pragma once

#include <random>

#include "engine/graph/graph.h"

// Graphs on the files of full_size_files.h. Node 5 is the first sampler, and 6 the decoder.
namespace gesso::test {

std::vector<std::string> starterNames();
// As it is shipped, with a file chosen wherever it leaves that to the user.
Graph starter(const std::string& name);

// Text to image at 1024×1024, or 512×512 for SD 1.5.
enum class Model : std::uint8_t { Sd15, Sdxl, FluxFp8, FluxBf16 };
Graph textToImage(Model model);
// The latent is enlarged and sampled again before it is decoded.
Graph withSecondPass(Graph graph, double scale);

struct NamedJob {
  std::string name;
  Graph graph;
};
// Of any family, size and batch, and often with LoRAs or a second pass.
NamedJob randomJob(std::mt19937& random);

}  // namespace gesso::test
