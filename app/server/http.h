#pragma once

#include <map>
#include <string>

#include "engine/core/files.h"
#include "engine/core/json.h"

// Requests and answers apart from the HTTP library, whose header only one file should pay for.
namespace gesso::server {

struct Request {
  std::string method;
  std::string tail;                            // What follows a route that ends in a slash.
  std::map<std::string, std::string> headers;  // By their names in lower case.
  std::map<std::string, std::string> fields;   // Of the query, and of a form.
  std::string_view body;                       // Of a form, its file.
  std::string fileName;

  std::string header(const std::string& name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }
  std::string field(const std::string& name, const std::string& absent = "") const {
    return fields.contains(name) ? fields.at(name) : absent;
  }
};

struct Answer {
  int status = 200;
  std::string body;
  std::string type = "application/json";
  Path file;  // In place of a body.
};

inline Answer answerWith(const Json& json) { return {.body = compactJson(json)}; }

// In the form of ComfyUI's refusal of a prompt, which its clients know how to show.
inline Answer refusal(int status, const std::string& type, const std::string& message,
                      const Json& nodeErrors = Json::object()) {
  const Json error{
      {"type", type}, {"message", message}, {"details", ""}, {"extra_info", Json::object()}};
  return {status, compactJson({{"error", error}, {"node_errors", nodeErrors}})};
}

}  // namespace gesso::server
