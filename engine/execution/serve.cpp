#include "engine/execution/serve.h"

#include <fcntl.h>

#include <csignal>
#include <cstdlib>

#include "engine/execution/engine.h"
#include "engine/protocol/channel.h"

namespace gesso {
namespace {

// Standard input and output, the latter moved aside so that a library's printing cannot garble it.
Channel takeStandardStreams() {
  Descriptor output(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  return {Descriptor(STDIN_FILENO), std::move(output)};
}

}  // namespace

int serve(const std::function<OpenedDevice()>& open, const NodeRegistry& registry,
          const Tokenizers& tokenizers) {
  // Both become errors of the write that caused them.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  Channel channel = takeStandardStreams();
  OpenedDevice device;
  try {
    device = open();
  } catch (const Error& error) {
    channel.send(EngineStopped{error.what()});
    return 2;
  }
  channel.send(device.description);
  Engine engine(registry, tokenizers, *device.backend,
                [&](const Event& event) { channel.send(event); });
  while (std::optional<Request> request = channel.receiveRequest()) {
    if (auto* job = std::get_if<Job>(&*request)) engine.submit(std::move(*job));
    if (const auto* cancel = std::get_if<Cancel>(&*request)) engine.cancel(cancel->job);
    if (const auto* unload = std::get_if<Unload>(&*request)) engine.unload(*unload);
  }
  // The client is gone. Files appear whole or not at all, so there is nothing to wait for.
  std::_Exit(0);
}

}  // namespace gesso
