#include "app/cli/interruption.h"

#include <pthread.h>

#include <csignal>

namespace gesso::cli {

Interruption::Interruption(std::function<void()> abandon) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  listener_ = std::thread([this, signals, abandon = std::move(abandon)] {
    for (int received = 0; sigwait(&signals, &received) == 0 && !closing_;) {
      if (!watched_ || !source_.request_stop()) abandon();
    }
  });
}

Interruption::~Interruption() {
  closing_ = true;
  pthread_kill(listener_.native_handle(), SIGINT);
  listener_.join();
}

std::stop_token Interruption::watch() {
  watched_ = true;
  return source_.get_token();
}

}  // namespace gesso::cli
