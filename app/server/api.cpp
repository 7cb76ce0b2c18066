#include "app/server/api.h"

#include <charconv>

#include "app/server/node_info.h"
#include "engine/core/locations.h"
#include "engine/core/text.h"
#include "engine/formats/node_catalogue_file.h"

namespace gesso::server {
namespace {

// Whose API and nodes these are. Some clients refuse a server that is older than they need.
constexpr const char* comfyVersion = "0.3.64";

std::int64_t numberIn(const Request& request, const std::string& name, std::int64_t absent) {
  const std::string text = request.field(name, std::to_string(absent));
  std::int32_t number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (failure != std::errc() || end != text.data() + text.size())
    throw badInput("`{}` is {}. Give a whole number.", name, inQuotes(text));
  return number;
}

Json bodyOf(const Request& request) {
  Json body =
      trimmed(request.body).empty() ? Json::object() : parseJson(request.body, "The request");
  if (!body.is_object()) throw badInput("The request is not a JSON object. Send one.");
  return body;
}

std::uint64_t freeBytesOf(const MemorySplit& memory) {
  return memory.totalBytes -
         std::min(memory.totalBytes, memory.budgetedBytes() + memory.otherBytes);
}

Answer noSuchRoute(const Request& request, std::string_view route) {
  return refusal(
      404, "not_found",
      formatted("There is no route {} {}. This is Gesso, which has ComfyUI's API and no web page.",
                request.method, inQuotes(route)));
}

}  // namespace

Api::Api(const Settings& settings)
    : catalogue_(builtinNodeCatalogue()),
      models_({settings.modelFolders.begin(), settings.modelFolders.end()}),
      common_{.modelFolders = settings.modelFolders,
              .inputFolder = settings.inputFolder,
              .outputFolder = settings.outputFolder,
              .wantsPixels = true},
      sendsPreviews_(settings.sendsPreviews),
      files_(settings.inputFolder, settings.outputFolder),
      queue_({.device = settings.device,
              .threads = settings.threads,
              .caps = {settings.vram, settings.ram},
              .tuning = parseSetup(settings.setup).tuning},
             sockets_, files_),
      engine_(queue_.awaitEngine()) {}

Answer Api::answer(std::string_view path, Request request) {
  if (path.starts_with("/api/")) path.remove_prefix(std::string_view("/api").size());
  for (const std::string_view route : {"/history/", "/object_info/", "/models/"}) {
    if (!path.starts_with(route)) continue;
    request.tail = path.substr(route.size());
    path = route.substr(0, route.size() - 1);
  }
  try {
    return request.method == "POST" ? post(path, request) : get(path, request);
  } catch (const Error& error) {
    const bool isTheirs = error.kind() == ErrorKind::BadInput;
    return refusal(isTheirs ? 400 : 500, isTheirs ? "invalid_prompt" : "failed", error.what());
  } catch (const std::exception& error) {
    return refusal(500, "failed", error.what());
  }
}

Answer Api::get(std::string_view route, const Request& request) {
  if (route == "/prompt") return answerWith(queue_.status());
  if (route == "/queue") return {.body = queue_.queueText()};
  if (route == "/history")
    return {.body = queue_.historyText(request.tail,
                                       numberIn(request, "max_items", PromptQueue::mostPrompts),
                                       numberIn(request, "offset", -1))};
  if (route == "/view") return files_.view(request);
  if (route == "/object_info")
    return {.body = nodeInfo(catalogue_, models_, common_.inputFolder, request.tail)
                        .dump(-1, ' ', false, OrderedJson::error_handler_t::replace)};
  if (route == "/system_stats") return answerWith(systemStats());
  if (route == "/models") {
    const Json names = modelNames(request.tail);
    return names.is_null() ? noSuchRoute(request, "/models/" + request.tail) : answerWith(names);
  }
  if (route == "/embeddings") {
    std::vector<std::string> names = models_.list("embeddings").names;
    for (std::string& name : names) name = Path(name).replace_extension();
    return answerWith(names);
  }
  if (route == "/extensions") return answerWith(Json::array());
  if (route == "/features") return answerWith(Json::object());
  // Some clients ask for it to see whether the server is up.
  if (route == "/")
    return {.body = "Gesso " + gessoVersion() + ", with ComfyUI's API.\n", .type = "text/plain"};
  return noSuchRoute(request, route);
}

Answer Api::post(std::string_view route, const Request& request) {
  if (route == "/upload/image") return files_.upload(request);
  if (route == "/prompt") {
    std::variant<Prompt, Answer> read = readPrompt(request.body, catalogue_, common_);
    auto* prompt = std::get_if<Prompt>(&read);
    if (prompt == nullptr) return std::get<Answer>(read);
    prompt->sendsPreviews = sendsPreviews_;
    return queue_.add(std::move(*prompt));
  }
  if (route == "/queue") {
    queue_.editQueue(bodyOf(request));
  } else if (route == "/history") {
    queue_.editHistory(bodyOf(request));
  } else if (route == "/interrupt") {
    const Json id = bodyOf(request)["prompt_id"];
    queue_.interrupt(id.is_string() ? id.get<std::string>() : "");
  } else if (route == "/free") {
    Json body = bodyOf(request);
    if (body["unload_models"] == true || body["free_memory"] == true) queue_.freeMemory();
  } else {
    return noSuchRoute(request, route);
  }
  return {};
}

Message Api::greetingFor(const std::string& clientId) const {
  return messageOf("status", {{"status", queue_.status()}, {"sid", clientId}});
}

// With no kind, the kinds. Null for one that no node reads.
Json Api::modelNames(const std::string& kind) const {
  std::set<std::string> kinds;
  for (const NodeSpec& spec : catalogue_.specs()) {
    for (const InputSpec& input : spec.inputs) kinds.insert(input.modelFolder);
  }
  kinds.erase("");
  if (kind.empty()) return kinds;
  return kinds.contains(kind) ? Json(models_.list(kind).names) : Json();
}

Json Api::systemStats() const {
  const MemoryUse memory = queue_.memory();
  const MemorySplit& compute = memory.device.totalBytes > 0 ? memory.device : memory.host;
  const std::size_t colon = engine_.device.find(':');
  const Json device{
      {"name", engine_.device + " " + engine_.deviceName},
      {"type", engine_.device.substr(0, colon)},
      {"index",
       colon == std::string::npos ? Json() : Json(std::stoi(engine_.device.substr(colon + 1)))},
      {"vram_total", compute.totalBytes},
      {"vram_free", freeBytesOf(compute)},
      {"torch_vram_total", memory.usedBytes},
      {"torch_vram_free", compute.cacheBytes}};
  const Json system{{"os", "posix"},
                    {"ram_total", memory.host.totalBytes},
                    {"ram_free", freeBytesOf(memory.host)},
                    {"comfyui_version", comfyVersion},
                    {"gesso_version", gessoVersion()},
                    {"python_version", ""},
                    {"pytorch_version", engine_.torchVersion},
                    {"embedded_python", false},
                    {"argv", Json::array()}};
  return {{"system", system}, {"devices", Json::array({device})}};
}

}  // namespace gesso::server
