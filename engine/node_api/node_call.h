#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/node_api/node_result.h"
#include "engine/node_api/ports.h"
#include "engine/os/files.h"

namespace gesso {

class ModelFolders;
class NamedFiles;
class OutputSlot;
class ProcessGroup;
class Tokenizers;

// An Error that the editor shows on one input of the node.
class InputError : public Error {
 public:
  InputError(std::string input, const Error& error) : Error(error), input_(std::move(input)) {}
  const std::string& input() const { return input_; }

 private:
  std::string input_;
};

// Runs `action`, and lays any bad input that it finds on `input`.
template <typename T, typename Action>
auto blaming(const Input<T>& input, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::BadInput) throw;
    throw InputError(input.name, error);
  }
}

struct NodeInputs {
  std::map<std::string, Value> values;  // Coerced.
  std::map<std::string, Path> models;
  std::map<std::string, Path> images;
  std::map<std::string, Datum> data;  // What links bring. For a node that takes lists, each is one.
};

// What a node is going to save, as far as that can be known before the first step.
struct PlannedFile {
  Path path;                // With a name at least as long as the real one.
  std::uint64_t bytes = 0;  // Of all that the call saves in that folder, at most.
  std::string input;        // That names it.
};

struct JobFolders {
  Path input;
  Path output;
  Path training;  // For the folders of training runs.
  Path work;      // Empty if the job has none.
};

// For the metadata of saved files.
struct JobGraphs {
  const Graph& asMade;
  const Graph& flat;
  const NodeCatalogue& catalogue;
  const std::map<std::string, std::string>& extraTexts;  // That the job's client wants carried.
};

// One call of one node: its inputs, the place for its results, and all that it may ask of its job.
// The executor supplies the virtual part.
class NodeCall {
 public:
  NodeCall(const NodeCall&) = delete;
  NodeCall& operator=(const NodeCall&) = delete;
  virtual ~NodeCall();

  // In a node that takes lists, get() and find() give a list's first item.
  template <typename T>
  const T& get(const Input<T>& input) const {
    return *static_cast<const T*>(valueOf(datum(input.name), input.name, socketType<T>));
  }
  // Null if an optional input gets nothing, or a lazy one was not asked for.
  template <typename T>
  const T* find(const Input<T>& input) const {
    return has(input.name) ? &get(input) : nullptr;
  }
  const Datum& get(const Input<Datum>& input) const { return datum(input.name); }
  // For a result that refers to its input.
  template <typename T>
  std::shared_ptr<const T> share(const Input<T>& input) const {
    return {datum(input.name).value, &get(input)};
  }
  int get(const Input<int>& input) const { return static_cast<int>(value(input.name).asInteger()); }
  bool get(const Input<bool>& input) const { return value(input.name).asBool(); }
  double get(const Input<double>& input) const { return value(input.name).asReal(); }
  std::uint64_t get(const Input<Seed>& input) const { return value(input.name).asSeed(); }
  const std::string& get(const Input<Text>& input) const { return value(input.name).asText(); }
  const std::string& get(const Input<Choice>& input) const { return value(input.name).asText(); }
  const Path& get(const Input<ModelName>& input) const { return inputs_.models.at(input.name); }
  const Path& get(const Input<ImageName>& input) const { return inputs_.images.at(input.name); }
  // In a node that takes lists: all of a socket's items. None if nothing is connected.
  template <typename T>
  std::vector<T> getList(const Input<T>& input) const {
    std::vector<T> values;
    for (const Datum& item : items(input.name)) {
      if constexpr (std::same_as<T, Datum>) {
        values.push_back(item);
      } else {
        values.push_back(*static_cast<const T*>(valueOf(item, input.name, socketType<T>)));
      }
    }
    return values;
  }

  // The same by name, for a node whose inputs are not known when Gesso is compiled.
  const NodeSpec& spec() const { return spec_; }
  bool has(const std::string& socket) const;
  const Datum& datum(const std::string& socket) const;
  std::span<const Datum> items(const std::string& socket) const;
  const Value& value(const std::string& input) const;

  template <typename T>
    requires std::is_class_v<T>
  void set(const Output<T>& output, T value) {
    store(output.name, datumOf(std::move(value)));
  }
  // A text, a number or a flag. A dry run must give the same one, unless the node `decides`.
  void set(const Output<Text>& output, std::string text) {
    store(output.name, {.literal = Value(std::move(text))});
  }
  void set(const Output<int>& output, std::int64_t number) {
    store(output.name, {.literal = number});
  }
  void set(const Output<double>& output, double number) { store(output.name, {.literal = number}); }
  void set(const Output<bool>& output, bool flag) { store(output.name, {.literal = flag}); }
  // A model, which is only handles. It may be null where the file lacks that part.
  template <typename T>
  void set(const Output<T>& output, const std::shared_ptr<const T>& model) {
    store(output.name, {.value = model, .type = socketType<T>});
  }
  // For an output that `isList`, or one of a loop's start. An item is a T, a Value or a Datum.
  template <typename T, typename Item>
  void setList(const Output<T>& output, std::vector<Item> values) {
    Datum list;
    for (Item& item : values) list.items.push_back(datumOf(std::move(item)));
    store(output.name, std::move(list));
  }
  // By name.
  void store(std::string_view output, Datum datum);

  void warn(const std::string& input, const std::string& message);
  void note(const std::string& message);
  // For a shortcut that has really changed this call's results. It follows them down the graph.
  void noteApproximation(Approximation taken) { approximations_.insert(std::move(taken)); }
  // This call's so far, with those of its inputs and of a state that it resumes from.
  Approximations approximations() const;

  virtual const NodeId& id() const = 0;
  // A hash of all that this call depends on.
  virtual const std::string& key() const = 0;
  // The key() that Gesso 0.1 gave this call, for finding what it stored.
  virtual std::string releasedKey() const = 0;
  virtual const Tokenizers& tokenizers() const = 0;
  virtual const ModelFolders& modelFolders() const = 0;
  virtual const JobFolders& folders() const = 0;
  virtual JobGraphs graphs() const = 0;
  // Null unless other ranks take part in this call.
  virtual ProcessGroup* processGroup() const = 0;

  // For a file that only the running node can name, such as one in a prompt. The call's results
  // then depend on it, or on its absence.
  virtual const NamedFiles& read(const FileName& name) = 0;
  // The job's version of a file, without depending on it.
  virtual const NamedFiles& lookUp(const FileName& name) const = 0;
  // The files that this call's results are made from, so far.
  virtual const FileReads& reads() const = 0;
  // Throws if a model has been written to. For a node that saves weights, before its file appears.
  virtual void requireIntactModels() const = 0;

  // Whether anyone looks at previews.
  virtual bool wantsPixels() const = 0;
  virtual double secondsSinceStart() const = 0;
  void reportProgress(int step, int steps, std::vector<float> losses = {});
  virtual void showText(const std::string& text) const = 0;
  // As a preview is to a picture: all that the call has written so far, which is no output.
  virtual void showWriting(const std::string& text) const = 0;
  // pixels: [height, width, 3], from 0 to 1.
  virtual void showPreview(const Tensor& pixels) const = 0;
  void showResult(const Tensor& pixels, int index, const Path& savedAs = {},
                  bool wasSavedBefore = false) {
    sendResult(pixels, index, savedAs, wasSavedBefore);
  }
  // What those two take beside the tensor: the message, and a strip of rows on its way there.
  static std::uint64_t shownBytes(std::uint64_t width, std::uint64_t height,
                                  std::uint64_t channels = 3) {
    return channels * width * (height + 6 * std::min<std::uint64_t>(height, stripRows));
  }
  // Whether a worker that died had already shown or saved this picture of the batch. A node asks
  // this of each of its pictures.
  virtual bool wasDelivered(int index) = 0;

  // Called while the job is planned, so that a save that would fail costs no work.
  virtual void planFile(PlannedFile file) = 0;
  virtual std::uint64_t plannedBytes() const = 0;
  // For the call's file of that number.
  virtual OutputSlot outputSlot(int index) const = 0;
  // Whether this many bytes may be kept, outside the plan, for saveLater. If so, they are taken.
  virtual bool reserveForLater(std::uint64_t bytes) = 0;
  virtual void saveLater(std::function<Path()> write) = 0;
  // Lists a file that is no picture among the job's outputs.
  virtual void noteSavedFile(const Path& path) = 0;

  // For a model that the dry run could only stand in for: the nodes that follow are planned again.
  virtual void outdatePlan() = 0;
  // If this worker dies or the plan changes, the same call is made again and gets the last state
  // that was saved.
  virtual void saveState(std::string state) const = 0;
  virtual std::optional<std::string_view> savedState() const = 0;

 protected:
  static constexpr int stripRows = 16;

  // Throws an InputError for a linked value that its input does not take.
  NodeCall(const NodeSpec& spec, NodeInputs inputs);

  NodeResult takeOutputs();

 private:
  virtual void sendProgress(int step, int steps, std::vector<float> losses) = 0;
  virtual void sendResult(const Tensor& pixels, int index, const Path& savedAs,
                          bool wasSavedBefore) = 0;

  static Datum datumOf(Datum datum) { return datum; }
  static Datum datumOf(Value value) { return {.literal = std::move(value)}; }
  template <typename T>
  static Datum datumOf(T value) {
    Datum datum{.type = socketType<T>};
    if constexpr (requires { value.tensors(); }) datum.tensors = value.tensors();
    datum.value = std::make_shared<const T>(std::move(value));
    return datum;
  }
  static const void* valueOf(const Datum& datum, const std::string& input, const char* type);

  const NodeSpec& spec_;
  NodeInputs inputs_;
  NodeResult result_;
  Approximations approximations_;
  bool hasApproximateValues_ = false;  // Among the numbers and texts that it was given.
  std::uint64_t earlierRoundedProducts_;
};

}  // namespace gesso
