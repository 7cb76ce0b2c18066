#include <fcntl.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "engine/execution/devices.h"
#include "engine/execution/engine.h"
#include "engine/formats/node_catalogue_file.h"
#include "engine/graph/subgraphs.h"
#include "engine/protocol/channel.h"
#include "nodes/registry.h"

namespace gesso {
namespace {

// Standard input and output, the latter moved aside so that a library's printing cannot garble it.
Channel takeStandardStreams() {
  Descriptor output(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  return {Descriptor(STDIN_FILENO), std::move(output)};
}

int serve(const std::string& deviceName, int threads) {
  // Both become errors of the write that caused them.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  Channel channel = takeStandardStreams();
  OpenedDevice device;
  try {
    device = openDevice(deviceName, threads);
  } catch (const Error& error) {
    channel.send(EngineStopped{error.what()});
    return 2;
  }
  const NodeRegistry registry = nodes::builtinRegistry();
  const auto tokenizers = builtinTokenizers();
  channel.send(device.description);
  Engine engine(registry, *tokenizers, *device.backend,
                [&](const Event& event) { channel.send(event); });
  while (std::optional<Request> request = channel.receiveRequest()) {
    if (auto* job = std::get_if<Job>(&*request)) engine.submit(std::move(*job));
    if (const auto* cancel = std::get_if<Cancel>(&*request)) engine.cancel(cancel->job);
    if (std::holds_alternative<Unload>(*request)) engine.unload();
  }
  // The client is gone. Files appear whole or not at all, so there is nothing to wait for.
  std::_Exit(0);
}

int run(int argc, char** argv) {
  CLI::App app("Gesso's engine. The studio and the command line start it themselves.");
  std::string device = "auto";
  int threads = 0;
  std::string cataloguePath;
  app.add_option("--device", device, "auto, cpu, cuda, cuda:N or sim");
  app.add_option("--threads", threads, "CPU threads; 0 for one on each core");
  app.add_option("--write-node-catalogue", cataloguePath,
                 "Write the nodes' declarations to this file, and exit");
  CLI11_PARSE(app, argc, argv);
  if (cataloguePath.empty()) return serve(device, threads);
  writeFileAtomically(cataloguePath, serializeNodeCatalogue(
                                         catalogueFor({}, nodes::builtinRegistry().catalogue())));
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
