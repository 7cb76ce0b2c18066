#include "engine/execution/engine.h"

#include "engine/ops/runtime.h"

namespace gesso {

Engine::Engine(const NodeRegistry& registry, const Tokenizers& tokenizers, Backend& backend,
               EventSink sink)
    : backend_(backend),
      executor_(registry, tokenizers, backend),
      sink_(std::move(sink)),
      worker_([this](const std::stop_token& closing) { work(closing); }),
      watcher_([this](const std::stop_token& closing) { watchMemory(closing); }) {}

Engine::~Engine() {
  const std::scoped_lock lock(queueMutex_);
  for (Queued& queued : queue_) queued.stop.request_stop();
}

void Engine::submit(Job job) {
  const std::scoped_lock lock(queueMutex_);
  queue_.push_back({.job = std::move(job)});
  queued_.notify_all();
}

void Engine::cancel(JobId job) {
  const std::scoped_lock lock(queueMutex_);
  for (Queued& queued : queue_) {
    if (queued.job.id == job) queued.stop.request_stop();
  }
}

void Engine::work(const std::stop_token& closing) {
  backend_.enterThread();
  std::unique_lock lock(queueMutex_);
  while (queued_.wait(lock, closing, [this] { return !queue_.empty(); })) {
    const Queued& current = queue_.front();
    lock.unlock();
    const JobFinished report = executor_.run(
        current.job, [this](const Event& event) { send(event); }, current.stop.get_token());
    ops::releaseHostCache();
    sendMemoryIfChanged();
    send(report);
    lock.lock();
    queue_.pop_front();
  }
}

void Engine::watchMemory(const std::stop_token& closing) {
  constexpr std::chrono::milliseconds interval(250);
  while (!closing.stop_requested()) {
    sendMemoryIfChanged();
    std::unique_lock lock(queueMutex_);
    if (queue_.empty()) queued_.wait(lock, closing, [this] { return !queue_.empty(); });
    queued_.wait_for(lock, closing, interval, [] { return false; });
  }
}

void Engine::send(const Event& event) {
  const std::scoped_lock lock(sinkMutex_);
  sink_(event);
}

void Engine::sendMemoryIfChanged() {
  const std::scoped_lock lock(sinkMutex_);
  const MemoryUse memory = executor_.memoryUse();
  if (std::exchange(lastMemory_, memory) != memory) sink_(memory);
}

}  // namespace gesso
