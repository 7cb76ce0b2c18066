#include "engine/jobs/batch/earlier_results.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <sstream>

#include "engine/core/text.h"
#include "engine/formats/metadata/image_texts.h"
#include "engine/formats/metadata/model_records.h"
#include "engine/graph/flatten.h"
#include "engine/graph/prompt_choices.h"
#include "engine/interop/graph_files/graph_file.h"
#include "engine/interop/relinking/file_uses.h"
#include "engine/library/folder_scan.h"
#include "engine/library/input_folder.h"
#include "engine/library/wildcards.h"
#include "engine/os/file_system.h"
#include "engine/text/prompt_syntax.h"

namespace gesso {
namespace {

// What a job's graph reads, were it run now.
struct JobReads {
  std::set<FileName> files;
  std::map<NodeId, std::map<std::string, std::string>> chosenTexts;  // By node, then by input.
};

void addEmbeddings(std::set<FileName>& files, const std::string& prompt, bool isA1111,
                   const FilePlaces& places) {
  std::vector<std::string> names = parsePrompt(prompt).embeddings;
  if (isA1111) {
    const FileName listing{FileName::embeddingsInPrompt, prompt};
    files.insert(listing);
    std::istringstream lines(NamedFiles(listing, places).text().value());
    for (std::string name; std::getline(lines, name);) names.push_back(name);
  }
  for (const std::string& name : names) files.insert({FileName::embedding, name});
}

JobReads readsOf(const Batch& batch, const BatchJob& job, const FilePlaces& places) {
  const NodeCatalogue& catalogue = batch.sourceOf(job.index).catalogue();
  const Graph needed = neededPart(batch.graphOf(job.index), catalogue);
  JobReads reads;
  Graph chosen = withChoicesMade(needed, [&](const std::string& name) {
    reads.files.insert({FileName::wildcard, name});
    return readWildcard(places.models, name);
  });
  for (const auto& [id, node] : chosen.nodes) {
    for (const auto& [input, binding] : node.inputs) {
      const auto* value = std::get_if<Value>(&binding);
      if (value == nullptr) continue;
      const NodeSpec* spec = catalogue.find(node.type);
      const InputSpec* folder = spec != nullptr ? spec->input(Role::InputFolder) : nullptr;
      if (folder != nullptr && folder->name == input)
        reads.files.insert({FileName::inputFolder, value->toString()});
      if (needed.nodes.at(id).link(input) != nullptr)
        reads.chosenTexts[id][input] = value->toString();
    }
  }
  for (const FileUse& use : fileUses(chosen, catalogue)) {
    if (use.kind == InputKind::ModelName) {
      reads.files.insert({use.folder, use.name});
    } else if (use.kind == InputKind::ImageName) {
      reads.files.insert({FileName::input, use.name});
    } else if (use.folder == FileName::embedding) {
      const auto& inputs = chosen.nodes.at(use.node).inputs;
      const auto syntax = inputs.find("syntax");
      addEmbeddings(reads.files, use.name,
                    syntax != inputs.end() && syntax->second == Binding(Value("a1111")), places);
    }
  }
  return reads;
}

// What a job's first picture says. It is all empty if there is none, or it has no metadata.
struct PictureRecords {
  ModelRecords models;
  Json prompt;  // In ComfyUI's API format, with its choices made.

  // Nothing if it does not say.
  std::optional<bool> hasTexts(const JobReads& reads) const {
    if (reads.chosenTexts.empty()) return std::nullopt;
    try {
      for (const auto& [node, texts] : reads.chosenTexts) {
        for (const auto& [input, text] : texts) {
          if (prompt.at(node).at("inputs").at(input).get<std::string>() != text) return false;
        }
      }
      return true;
    } catch (const Json::exception&) {
      return std::nullopt;
    }
  }
};

PictureRecords pictureRecordsOf(const JobRecord& record, const Path& outputFolder) {
  const auto picture = std::ranges::find_if(
      record.outputs, [](const std::string& name) { return hasImageExtension(name); });
  if (picture == record.outputs.end()) return {};
  try {
    const std::string bytes = readFile(outputFolder / *picture, largestGraphFileBytes);
    Graph holder;
    addModelRecords(holder, bytes);
    return {modelRecordsOf(holder),
            Json::parse(readImageTexts(bytes)["prompt"], nullptr, /*allow_exceptions=*/false)};
  } catch (const Error&) {
    return {};
  }
}

// A file that is moved into place keeps its time of writing, but not its time of change. Nor does
// one that was copied along with the journal, whose folder then shows that nothing was moved in.
bool isUnchangedSince(const Path& file, std::int64_t milliseconds, const Path& journal) {
  constexpr std::int64_t tickMilliseconds = 2000;
  constexpr std::int64_t copyingMilliseconds = 600'000;
  const FileFacts facts = fileFacts(file);
  if (facts.modified > milliseconds) return false;
  if (facts.changed <= milliseconds) return true;
  const FileFacts ofJournal = fileFacts(journal);
  return ofJournal.changed > ofJournal.modified + tickMilliseconds &&
         facts.changed <= ofJournal.changed + copyingMilliseconds &&
         fileFacts(file.parent_path()).modified <= ofJournal.modified;
}

std::vector<Path> pathsOf(const FileName& name, const NamedFiles& files, const FilePlaces& places) {
  std::vector<Path> paths;
  for (const NamedFiles::Part& part : files.parts()) {
    paths.push_back(part.path);
    // Only its folder's time tells of a picture that was taken out of a training set.
    if (name.kind == FileName::inputFolder) paths.push_back(part.path.parent_path());
  }
  if (name.kind != FileName::wildcard || !files.text()) return paths;
  const std::optional<Path> own = places.models.find(wildcardsKind, name.name + ".txt");
  return own ? std::vector{*own} : places.models.list(wildcardsKind).paths;
}

bool wasListedByEarlierRelease(const Path& image) {
  constexpr std::array extensions{".png", ".jpg",  ".jpeg", ".jfif", ".webp",
                                  ".tif", ".tiff", ".exr",  ".avif"};
  return std::ranges::count(extensions, lowerAscii(image.extension().string())) > 0;
}

}  // namespace

// A run's journal was named KEY-SHARD-RANDOM. Today's runs repeat a record when they move its file.
void EarlierResults::note(const JobRecord& record, const Path& journal) {
  if (!record.isDone() || journal.filename().string().find('-') == std::string::npos) return;
  const std::int64_t started = record.endedMilliseconds - std::llround(record.seconds * 1000);
  Run& run = runs_.try_emplace(journal, Run{journal}).first->second;
  run.startedMilliseconds = std::min(run.startedMilliseconds, started);
  Result& result = results_[record.id];
  if (started > result.startedMilliseconds) result = {&run, started};
}

// Another folder's pictures may have the same names, and be older than the run. The run's key is
// the sum of its jobs' ids, and so tells whether it had just the pictures that were here by then.
bool EarlierResults::hadTheseImages(Run& run) const {
  if (!batch_.hasOwnInputFolder()) return true;
  if (run.hadTheseImages) return *run.hadTheseImages;
  std::uint64_t keyOfAll = 0;
  std::uint64_t keyOfOlder = 0;
  for (const BatchJob& job : batch_.jobs()) {
    const Path image = places_.inputs / batch_.imageOf(job.index);
    if (!wasListedByEarlierRelease(image)) continue;
    keyOfAll += job.earlierId;
    if (isUnchangedSince(image, run.startedMilliseconds, run.journal)) keyOfOlder += job.earlierId;
  }
  const auto isKey = [&](std::uint64_t key) {
    return run.journal.filename().string().starts_with(formatted("{:016x}-", key));
  };
  return run.hadTheseImages.emplace(isKey(keyOfAll) || isKey(keyOfOlder));
}

bool EarlierResults::areInputsUnchanged(const Result& result, const BatchJob& job) const {
  for (const FileName& name : readsOf(batch_, job, places_).files) {
    if (name.kind != FileName::input && name.kind != FileName::inputFolder &&
        name.kind != FileName::embedding)
      continue;
    for (const Path& path : pathsOf(name, NamedFiles(name, places_), places_)) {
      if (!isUnchangedSince(path, result.startedMilliseconds, result.run->journal)) return false;
    }
  }
  return true;
}

bool EarlierResults::mayBeCurrent(const JobRecord& record, const BatchJob& job) {
  const auto found = results_.find(record.id);
  if (found == results_.end()) return false;
  Result& result = found->second;
  try {
    if (!result.mayBeCurrent)
      result.mayBeCurrent = hadTheseImages(*result.run) && areInputsUnchanged(result, job);
  } catch (const Error&) {
    result.mayBeCurrent = false;  // The job meets the same fault when it runs, and reports it.
  }
  return *result.mayBeCurrent;
}

std::optional<std::vector<FileRecord>> EarlierResults::currentFiles(const JobRecord& record,
                                                                    const BatchJob& job,
                                                                    const HashProgress& progress) {
  if (!mayBeCurrent(record, job)) return std::nullopt;
  Result& result = results_.at(record.id);
  const auto isOlder = [&](const Path& path) {
    return isUnchangedSince(path, result.startedMilliseconds, result.run->journal);
  };
  const PictureRecords picture = pictureRecordsOf(record, outputFolder_);
  const auto isSameModel = [&](const FileName& name, const NamedFiles& files) {
    // Gesso 0.1 read no side files, so those count only if they change how the model samples.
    const bool hasSideFiles = isFile(files.path());
    return files.prediction().empty() &&
           std::ranges::all_of(files.parts(), [&](const NamedFiles::Part& part) {
             if (!part.isWeights) return hasSideFiles || isOlder(part.path);
             const auto known = picture.models.find(
                 part.inside.empty() ? name.name : name.name + "/" + part.inside);
             if (known == picture.models.end() || known->second.sha256.empty())
               return isOlder(part.path);
             return known->second.sha256 == NamedFiles::sha256Of(part, progress);
           });
  };
  try {
    const JobReads reads = readsOf(batch_, job, places_);
    const std::optional<bool> hasTexts = picture.hasTexts(reads);
    std::vector<FileRecord> records;
    for (const FileName& name : reads.files) {
      const NamedFiles files(name, places_);
      const bool isSame = files.isModel() ? isSameModel(name, files)
                          : name.kind == FileName::wildcard && hasTexts
                              ? *hasTexts
                              : std::ranges::all_of(pathsOf(name, files, places_), isOlder);
      if (!isSame) break;
      records.push_back({name, files.stamp(), files.sample(), files.contents(progress)});
    }
    if (records.size() == reads.files.size()) return records;
  } catch (const Error&) {
    // A file is gone, or is being written.
  }
  result.mayBeCurrent = false;
  return std::nullopt;
}

}  // namespace gesso
