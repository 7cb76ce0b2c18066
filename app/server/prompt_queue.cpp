#include "app/server/prompt_queue.h"

#include <algorithm>

#include "engine/core/text.h"

namespace gesso::server {
namespace {

bool asksToRemove(const Json& request, const std::string& id) {
  if (!request.is_object()) return false;
  const auto clear = request.find("clear");
  const auto ids = request.find("delete");
  return (clear != request.end() && *clear == true) ||
         (ids != request.end() && std::find(ids->begin(), ids->end(), id) != ids->end());
}

}  // namespace

PromptQueue::PromptQueue(ClientOptions options, Sockets& sockets, ServedFiles& files)
    : sockets_(sockets),
      files_(files),
      client_(std::move(options), [this](const Event& event) { follow(event); }) {}

EngineReady PromptQueue::awaitEngine() {
  std::unique_lock lock(mutex_);
  started_.wait(lock, [this] {
    return std::holds_alternative<EngineStopped>(engine_) ||
           (std::holds_alternative<EngineReady>(engine_) && memory_.totalBytes > 0);
  });
  if (const auto* stopped = std::get_if<EngineStopped>(&engine_))
    throw runFailed("{}", stopped->message);
  return std::get<EngineReady>(engine_);
}

MemoryUse PromptQueue::memory() const {
  const std::scoped_lock lock(mutex_);
  return memory_;
}

Answer PromptQueue::add(Prompt prompt) {
  const std::scoped_lock lock(mutex_);
  if (waiting_.size() >= mostPrompts || waitingBytes_ + prompt.given.size() > mostBytes)
    return refusal(503, "queue_full",
                   formatted("The queue is full, with {} prompts. Send this one again later.",
                             waiting_.size()));
  if (!prompt.number)
    prompt.number = static_cast<double>(prompt.goesFirst ? -nextNumber_++ : nextNumber_++);
  Answer answer{.body = formatted(R"({{"prompt_id":{},"number":{},"node_errors":{{}}}})",
                                  compactJson(prompt.id), *prompt.number)};
  waitingBytes_ += prompt.given.size();
  waiting_.emplace(*prompt.number, std::move(prompt));
  announce();
  startNext();
  return answer;
}

void PromptQueue::startNext() {
  if (running_ || waiting_.empty()) return;
  Prompt next = std::move(waiting_.extract(waiting_.begin()).mapped());
  waitingBytes_ -= next.given.size();
  Job job = next.job;
  for (auto later = waiting_.begin(); later != waiting_.end() && job.upcoming.size() < mostUpcoming;
       ++later)
    job.upcoming.push_back(later->second.job.graph);
  running_.emplace(std::move(next), sockets_, files_);
  runningJob_ = client_.submit(std::move(job));
}

void PromptQueue::follow(const Event& event) {
  const std::scoped_lock lock(mutex_);
  if (const auto* ready = std::get_if<EngineReady>(&event)) engine_ = *ready;
  if (const auto* use = std::get_if<MemoryUse>(&event)) memory_ = *use;
  // Later on, the client replaces a lost engine by itself.
  if (const auto* stopped = std::get_if<EngineStopped>(&event);
      stopped != nullptr && memory_.totalBytes == 0)
    engine_ = *stopped;
  started_.notify_all();
  if (!running_) return;
  const auto* report = std::get_if<JobFinished>(&event);
  if (report == nullptr) return running_->follow(event);

  const std::string clientId = running_->prompt().clientId;
  const std::string id = running_->prompt().id;
  historyBytes_ += history_.emplace_back(Ended{id, running_->finish(*report)}).entry.size();
  for (; history_.size() > mostPrompts || historyBytes_ > mostBytes; history_.pop_front())
    historyBytes_ -= history_.front().entry.size();
  running_.reset();
  announce();
  // Clients take this as the sign that the history has the prompt.
  sockets_.send(clientId, messageOf("executing", {{"node", nullptr}, {"prompt_id", id}}));
  startNext();
}

void PromptQueue::interrupt(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  if (running_ && (id.empty() || id == running_->prompt().id)) client_.cancel(runningJob_);
}

void PromptQueue::editQueue(const Json& request) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(waiting_,
                [&](const auto& entry) { return asksToRemove(request, entry.second.id); });
  waitingBytes_ = 0;
  for (const auto& [number, prompt] : waiting_) waitingBytes_ += prompt.given.size();
  announce();
}

void PromptQueue::editHistory(const Json& request) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(history_, [&](const Ended& ended) { return asksToRemove(request, ended.id); });
  historyBytes_ = 0;
  for (const Ended& ended : history_) historyBytes_ += ended.entry.size();
}

void PromptQueue::announce() { sockets_.send("", messageOf("status", {{"status", statusNow()}})); }

Json PromptQueue::statusNow() const {
  return {{"exec_info", {{"queue_remaining", waiting_.size() + (running_ ? 1 : 0)}}}};
}

Json PromptQueue::status() const {
  const std::scoped_lock lock(mutex_);
  return statusNow();
}

std::string PromptQueue::queueText() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> items;
  items.reserve(waiting_.size());
  for (const auto& [number, prompt] : waiting_) items.push_back(prompt.item());
  return formatted(R"({{"queue_running":[{}],"queue_pending":[{}]}})",
                   running_ ? running_->prompt().item() : "", join(items, ","));
}

std::string PromptQueue::historyText(const std::string& id, std::int64_t most,
                                     std::int64_t offset) const {
  const std::scoped_lock lock(mutex_);
  const std::int64_t size = std::ssize(history_);
  std::vector<std::string> entries;
  for (std::int64_t i = offset < 0 ? std::max<std::int64_t>(size - most, 0) : offset;
       i < size && std::ssize(entries) < most; ++i) {
    if (id.empty() || history_[i].id == id)
      entries.push_back(compactJson(history_[i].id) + ":" + history_[i].entry);
  }
  return "{" + join(entries, ",") + "}";
}

}  // namespace gesso::server
