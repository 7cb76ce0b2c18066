#include "engine/jobs/protocol/channel.h"

#include <array>

#include "engine/core/error.h"
#include "engine/core/json.h"
#include "engine/formats/graph/native_graph.h"

namespace gesso {

// NOLINTBEGIN: the library's macros choose their own names and linkage.
NLOHMANN_JSON_SERIALIZE_ENUM(Severity, {{Severity::Error, "error"},
                                        {Severity::Warning, "warning"},
                                        {Severity::Note, "note"}})
NLOHMANN_JSON_SERIALIZE_ENUM(JobStatus, {{JobStatus::Failed, "failed"},
                                         {JobStatus::Done, "done"},
                                         {JobStatus::BadInput, "bad_input"},
                                         {JobStatus::DoesNotFit, "does_not_fit"},
                                         {JobStatus::Cancelled, "cancelled"}})
void to_json(Json& json, const Graph& graph) { json = writeNativeGraph(graph); }
void from_json(const Json& json, Graph& graph) { graph = readNativeGraph(json); }
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputRef, node, input)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setting, input, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileName, kind, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileRecord, file, stamp, sample, contents)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PresumedModel, path, hash, tensorsStart)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Remedy, label, settings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Problem, severity, node, input, message, download, remedy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ResumePoint, job, node, key, seconds, peakBytes, activationBytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Delivery, node, index, path)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Heartbeat, activity, isWaiting)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PassOrder, sigma, kinds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(MemoryCaps, vram, ram)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Measure, kind, action, reason, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NodeForecast, node, cached, residentBytes, streamedBytes,
                                   activationBytes, peakBytes, seconds, measures, loadingSeconds,
                                   graphBytes, calls, isBound)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceForecast, device, role, budgetBytes, peakBytes,
                                   residentBytes, streamedBytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Forecast, job, device, budgetBytes, peakBytes, hostBudgetBytes,
                                   hostPeakBytes, seconds, calibrated, nodes, outputBytes, devices,
                                   boundReason, decidedBy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Transfer, kind, weights, from, reason, bytes, residentBytes,
                                   start, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Job, id, graph, modelFolders, inputFolder,
                                                outputFolder, workFolder, targets, wantsPixels,
                                                planOnly, caps, plansForThisMachine, card,
                                                savesLater, extraTexts, upcoming, resumePoints,
                                                delivered, pinnedModels, shared, trainingFolder,
                                                recordsFiles, sharedPlaces, sharedValues,
                                                sharedFiles, presumedModels, isCached)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cancel, job)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Unload, model)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EngineReady, device, deviceName, precision, threads,
                                   torchVersion, builtWithCuda, ranks, note)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EngineStopped, message, rank)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MemorySplit, weightBytes, activationBytes, cacheBytes,
                                   contextBytes, otherBytes, totalBytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelUse, model, residentBytes, hostBytes, streamedBytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelEviction, model, node, reason, bytes, overrulesPin)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MemoryUse, usedBytes, weightBytes, totalBytes, hostBytes, device,
                                   host, models, evictions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobStarted, job)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NodeStarted, job, node, place)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, job, node, step, steps, seconds, secondsPerStep,
                                   losses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Picture, job, node, isPreview, index, width, height, path,
                                   wasSavedBefore)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NodeFinished, job, node, cached, seconds, start, peakBytes,
                                   activationBytes, diskBytes, transfers, measures, earlierSeconds,
                                   isFirstCall, isLastCall)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobFinished, job, status, problems, outputs, seconds, peakBytes,
                                   neededBytes, budgetBytes, isSaving, fullFolder, neededRoomBytes,
                                   files)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FilesSaved, job, outputs, problems)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OutputFile, job, node, path)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DiskFull, job, message)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TextShown, job, node, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TextWritten, job, node, text)
// NOLINTEND

struct Channel::Frame {
  Json header;
  std::string payload;
};

namespace {

// In the order of the variants.
constexpr std::array requestTypes{"job", "cancel", "unload", "pass_order"};
constexpr std::array eventTypes{
    "engine_ready", "engine_stopped", "memory_use",   "job_started",  "node_started", "progress",
    "picture",      "node_finished",  "job_finished", "resume_point", "heartbeat",    "forecast",
    "files_saved",  "output_file",    "disk_full",    "text_shown",   "text_written"};
static_assert(requestTypes.size() == std::variant_size_v<Request>);
static_assert(eventTypes.size() == std::variant_size_v<Event>);

template <typename Message, typename Types>
Json encode(const Message& message, const Types& types) {
  Json json = std::visit([](const auto& held) { return Json(held); }, message);
  json["type"] = types[message.index()];
  return json;
}

template <typename Message, std::size_t index = 0, typename Types>
Message decode(const Json& json, const Types& types) {
  if constexpr (index == std::variant_size_v<Message>) {
    throw runFailed("Unknown message type {}. Build Gesso again.", json.at("type").dump());
  } else {
    if (json.at("type") == types[index])
      return json.get<std::variant_alternative_t<index, Message>>();
    return decode<Message, index + 1>(json, types);
  }
}

}  // namespace

bool Channel::send(const Request& request) {
  Frame frame{encode(request, requestTypes), {}};
  if (const auto* job = std::get_if<Job>(&request)) {
    for (const ResumePoint& point : job->resumePoints) {
      frame.header["stateBytes"].push_back(point.state.size());
      frame.payload += point.state;
    }
  }
  return write(frame, frame.payload);
}

bool Channel::send(const Event& event) {
  Frame frame{encode(event, eventTypes), {}};
  if (const auto* picture = std::get_if<Picture>(&event)) {
    if (!picture->alpha.empty()) frame.header["alphaBytes"] = picture->alpha.size();
    return write(frame, picture->rgb, picture->alpha);
  }
  if (const auto* point = std::get_if<ResumePoint>(&event)) return write(frame, point->state);
  return write(frame, {});
}

std::optional<Request> Channel::receiveRequest() {
  Frame frame;
  if (!read(frame)) return std::nullopt;
  auto request = decode<Request>(frame.header, requestTypes);
  if (auto* job = std::get_if<Job>(&request)) {
    for (std::size_t i = 0, start = 0; i < job->resumePoints.size(); ++i) {
      job->resumePoints[i].state = frame.payload.substr(start, frame.header.at("stateBytes").at(i));
      start += job->resumePoints[i].state.size();
    }
  }
  return request;
}

std::optional<Event> Channel::receiveEvent() {
  Frame frame;
  if (!read(frame)) return std::nullopt;
  auto event = decode<Event>(frame.header, eventTypes);
  if (auto* picture = std::get_if<Picture>(&event)) {
    const std::size_t rgbBytes =
        frame.payload.size() - frame.header.value("alphaBytes", std::size_t{0});
    picture->alpha = frame.payload.substr(rgbBytes);
    frame.payload.resize(rgbBytes);
    picture->rgb = std::move(frame.payload);
  } else if (auto* point = std::get_if<ResumePoint>(&event)) {
    point->state = std::move(frame.payload);
  }
  return event;
}

bool Channel::write(Frame& frame, std::string_view payload, std::string_view morePayload) {
  if (!payload.empty()) frame.header["bytes"] = payload.size() + morePayload.size();
  return stream_.write(compactJson(frame.header) + "\n") && stream_.write(payload) &&
         stream_.write(morePayload);
}

bool Channel::read(Frame& frame) {
  std::size_t lineEnd = received_.find('\n');
  while (lineEnd == std::string::npos) {
    const std::size_t searched = received_.size();
    if (!stream_.readInto(received_)) return false;
    lineEnd = received_.find('\n', searched);
  }
  frame.header = Json::parse(std::string_view(received_).substr(0, lineEnd));
  const auto payloadBytes = frame.header.value("bytes", std::size_t{0});
  while (received_.size() - lineEnd - 1 < payloadBytes) {
    if (!stream_.readInto(received_)) return false;
  }
  frame.payload = received_.substr(lineEnd + 1, payloadBytes);
  received_.erase(0, lineEnd + 1 + payloadBytes);
  return true;
}

}  // namespace gesso
