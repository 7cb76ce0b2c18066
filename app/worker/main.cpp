#include <CLI/CLI.hpp>
#include <iostream>

#include "engine/execution/serve.h"
#include "engine/formats/node_catalogue_file.h"
#include "engine/graph/subgraphs.h"
#include "engine/imageio/video_file.h"
#include "nodes/registry.h"

namespace gesso {
namespace {

// For the studio, which thus needs no codec, and cannot be crashed by one.
bool writeFrame(const VideoFrame& frame) {
  return static_cast<bool>(std::cout << frame.width << ' ' << frame.height << ' '
                                     << frame.milliseconds << '\n'
                                     << frame.rgb << std::flush);
}

int run(int argc, char** argv) {
  CLI::App app("Gesso's engine. The studio and the command line start it themselves.");
  WorkerOptions options;
  std::string setup = "{}";
  std::string cataloguePath;
  app.add_option("--device", options.device, "auto, cpu, cuda, cuda:N or sim");
  app.add_option("--threads", options.threads, "CPU threads; 0 for one on each core");
  app.add_option("--setup", setup, "The rest of its settings, as JSON");
  app.add_option("--write-node-catalogue", cataloguePath,
                 "Write the nodes' declarations to this file, and exit");
  std::string videoPath;
  int longestSide = 4096;
  app.add_option("--write-frames", videoPath,
                 "Write this video's frames to standard output, and exit");
  app.add_option("--longest-side", longestSide, "The largest that such a frame may be")
      ->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);
  if (!videoPath.empty()) {
    decodeVideo(videoPath, longestSide, writeFrame);
    return 0;
  }
  const NodeRegistry registry = nodes::builtinRegistry();
  options.setup = parseSetup(setup);
  if (cataloguePath.empty()) return serve(options, registry, *builtinTokenizers());
  writeFileAtomically(cataloguePath,
                      serializeNodeCatalogue(catalogueFor({}, registry.catalogue())));
  return 0;
}

}  // namespace
}  // namespace gesso

int main(int argc, char** argv) {
  try {
    return gesso::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "gesso-worker: " << error.what() << '\n';
    return 1;
  }
}
