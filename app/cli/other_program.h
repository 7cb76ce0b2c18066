#pragma once

#include <string>
#include <vector>

namespace gesso::cli {

struct ProgramResult {
  bool succeeded = false;
  std::string output;  // Standard output and error together.
};

// Runs a program of the PATH to its end, with no shell. Throws an Error if there is none.
ProgramResult runProgram(std::vector<std::string> arguments);

// Replaces this process with another of Gesso's programs.
[[noreturn]] void becomeProgram(const char* name, std::vector<std::string> arguments);

}  // namespace gesso::cli
