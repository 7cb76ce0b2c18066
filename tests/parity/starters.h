#pragma once

#include "tests/parity/seeded_models.h"
#include "tests/parity/workbench.h"

// The starter workflows on seeded models. Node 5 is the sampler, and 6 the decoder.
namespace gesso::test {

struct Stand {
  const char* starter;
  std::vector<const char*> manifests;
  std::map<std::string, std::string> files;  // By the input that names each.
};

// `size` is "tiny-" or nothing.
Stand hiDream(const std::string& size);
Stand flux(const std::string& size);
Stand qwenImage(const std::string& size);
// It edits the picture of node 4.
Stand qwenImage21(const std::string& size);
Stand zImage(const std::string& size);
Stand flux2Klein(const std::string& size);
Stand flux3Klein(const std::string& size);
Stand krea2Turbo(const std::string& size);
Stand animaBase(const std::string& size);
Stand checkpoint(const char* starter, const char* manifest);

Graph graphOf(const Stand& stand, const Path& models, Contents contents);
// Three steps at 96×64.
Graph tinyGraph(const Path& models, const Stand& stand);
// SD 3.5 large with its three text encoders, from headers alone.
Graph largeSd35(const Path& models);
void setEverywhere(Graph& graph, const std::map<std::string, int>& values);
// Puts a node between the sampler and its model.
void changeModel(Graph& graph, Node change);

// For the prompts "a fox" and "blurry".
const Tokenizers& anyTokenizers();
NodeForecast samplerIn(const Outcome& outcome);

}  // namespace gesso::test
