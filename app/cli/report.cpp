#include "app/cli/report.h"

#include <cerrno>
#include <cstdio>

#include "app/cli/terminal.h"
#include "engine/library/catalogue.h"
#include "engine/os/files.h"

namespace gesso::cli {
namespace {

struct Outcome {
  const char* name;
  int exitCode;
};

Outcome outcomeOf(JobStatus status) {
  switch (status) {
    case JobStatus::Done:
      return {"done", 0};
    case JobStatus::BadInput:
      return {"bad_input", 2};
    case JobStatus::DoesNotFit:
      return {"does_not_fit", 3};
    case JobStatus::Cancelled:
      return {"interrupted", 130};
    case JobStatus::Failed:
      break;
  }
  return {"failed", 1};
}

}  // namespace

void Report::print(const std::string& line) {
  if (!asJson_) write(printable(line) + "\n");
}

void Report::print(std::span<const std::string> lines) {
  for (const std::string& line : lines) print(line);
}

void Report::set(const std::string& field, OrderedJson value) {
  const std::scoped_lock lock(mutex_);
  fields_[field] = std::move(value);
}

void Report::append(const std::string& list, OrderedJson item) {
  const std::scoped_lock lock(mutex_);
  fields_[list].push_back(std::move(item));
}

void Report::retract(const std::string& source) {
  const std::scoped_lock lock(mutex_);
  const auto removeFrom = [&](OrderedJson& list) {
    for (auto item = list.begin(); item != list.end();)
      item = item->at("graph") == source ? list.erase(item) : std::next(item);
  };
  removeFrom(problems_);
  for (const char* list : {"imports", "notes"}) {
    if (fields_.contains(list)) removeFrom(fields_[list]);
  }
}

void Report::add(const Problem& problem, const Graph& graph, const std::string& source) {
  const std::string severity = severityName(problem.severity);
  const bool needsSource = !source.empty() && problem.message.find(source) == std::string::npos;
  say(severity + ": " + (needsSource ? source + ": " : "") + describeProblem(graph, problem));
  const std::scoped_lock lock(mutex_);
  OrderedJson& list = problem.severity == Severity::Note ? fields_["notes"] : problems_;
  list.push_back(
      {{"severity", severity},
       {"graph", textOrNull(source)},
       {"node", textOrNull(problem.node)},
       {"input", textOrNull(problem.input)},
       {"message", problem.message},
       {"download", textOrNull(isLinkedDownload(problem.download) ? "" : problem.download)}});
}

void Report::warn(const std::string& message) {
  add({.severity = Severity::Warning, .message = message});
}

void Report::fail(JobStatus status) {
  const std::scoped_lock lock(mutex_);
  if (status_ == JobStatus::Done || status == JobStatus::Cancelled) status_ = status;
}

bool Report::failed() const {
  const std::scoped_lock lock(mutex_);
  return status_ != JobStatus::Done;
}

int Report::finish() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(finished_, true)) return outcomeOf(status_).exitCode;
  if (asJson_) {
    OrderedJson object{{"status", outcomeOf(status_).name}};
    object.update(fields_);
    object["seconds"] = running_.seconds();
    object["problems"] = problems_;
    write(object.dump(2, ' ', /*ensure_ascii=*/true, OrderedJson::error_handler_t::replace) + "\n");
  }
  // A reader that has left, as `head` does, wanted no more.
  if (writeFailure_ != 0 && writeFailure_ != EPIPE) {
    add({.message = writeError("standard output", writeFailure_).what()});
    fail(JobStatus::Failed);
  }
  return outcomeOf(status_).exitCode;
}

void Report::write(const std::string& text) {
  const std::scoped_lock lock(mutex_);
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) writeFailure_ = errno;
}

}  // namespace gesso::cli
