#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "engine/core/format.h"

namespace gesso {

enum class ErrorKind : std::uint8_t { BadInput, RunFailed, DoesNotFit };

// A failure worded for the user: what failed, where, and what to do about it.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

// Unwinds work that the user stopped.
class Cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "Cancelled."; }
};

template <typename... Args>
Error badInput(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return {ErrorKind::BadInput, formatted(pattern, arguments...)};
}

template <typename... Args>
Error runFailed(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return {ErrorKind::RunFailed, formatted(pattern, arguments...)};
}

}  // namespace gesso
