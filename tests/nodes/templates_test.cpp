#include <algorithm>

#include "engine/check/check.h"
#include "engine/core/text.h"
#include "engine/graph/json_fields.h"
#include "engine/imaging/image_reader.h"
#include "engine/imaging/image_writer.h"
#include "engine/interop/comfy/comfy_differences.h"
#include "engine/interop/comfy/comfy_widgets.h"
#include "engine/interop/importing/graph_import.h"
#include "engine/interop/relinking/file_uses.h"
#include "nodes/registry.h"
#include "tests/nodes/stand_ins.h"
#include "tests/nodes/template_edits.h"
#include "tests/parity/workbench.h"
#include "tests/support/suite.h"

namespace gesso::test {
namespace {

// As index.tsv names them. Templates with no model have "-".
constexpr auto familiesThatMustRun = std::to_array<std::string_view>(
    {"-", "Anima", "FLUX 3", "FLUX.1", "FLUX.2", "HiDream-I1/E1", "Krea 2", "Qwen 3.0",
     "Qwen-Image 1/Edit", "Qwen-Image 2.1", "Qwen3.5", "SD1/2/XL", "SD3", "Z-Image"});
// One needs a Depth Anything model, and the other reads a video.
constexpr auto excusedTemplates = std::to_array<std::string_view>(
    {"image_anima_lllite_depth_control_to_image", "utility-gan_upscaler"});

struct IndexRow {
  std::string category;
  std::string family;
  int usage = 0;
};

// Empty for a folder that has no index.
std::map<std::string, IndexRow> templateIndexOf(const Path& folder) {
  std::map<std::string, IndexRow> rows;
  if (!std::filesystem::exists(folder / "index.tsv")) return rows;
  const QStringList lines = QString::fromStdString(readFile(folder / "index.tsv", 1 << 20))
                                .split('\n', Qt::SkipEmptyParts);
  for (const QString& line : lines.mid(1)) {
    const QStringList cells = line.split('\t');
    rows[cells.at(0).toStdString()] = {cells.at(1).toStdString(), cells.at(2).toStdString(),
                                       cells.at(3).toInt()};
  }
  return rows;
}

// Stripes, with a transparent square for the templates that take a mask from it.
std::string inputPicture(int number) {
  constexpr int width = 96;
  constexpr int height = 64;
  const auto row = [number](int y) {
    std::vector<float> values;
    values.reserve(4UL * width);
    for (int x = 0; x < width; ++x) {
      const bool isHole = x / 32 == 1 && y >= 16 && y < 48;
      values.insert(values.end(),
                    {static_cast<float>((x + number * y) / 12 % 2), static_cast<float>(y) / height,
                     static_cast<float>(x) / width, isHole ? 0.0F : 1.0F});
    }
    return values;
  };
  return encodeImage({width, height, 4, row}, {}, {});
}

// The file if it was saved, and else what was shown.
bool isFlatPicture(const Picture& picture) {
  std::vector<std::uint8_t> levels(picture.rgb.begin(), picture.rgb.end());
  const std::size_t channels = picture.path.empty() ? 3 : 4;
  if (!picture.path.empty()) {
    const ImageLayout layout = readImageLayout(picture.path);
    levels.resize(channels * layout.pixels());
    readImage(picture.path, layout, levels);
  }
  for (std::size_t i = 0; i < levels.size(); ++i) {
    if (i % channels < 3 && std::abs(levels[i] - levels[i % channels]) > 4) return false;
  }
  return true;
}

void forEachSavedNode(const Json& body, const std::function<void(const Json&)>& visit) {
  for (const Json& node : listOf(body, "nodes")) visit(node);
  for (const Json& inner : listOf(objectOf(body, "definitions"), "subgraphs"))
    forEachSavedNode(inner, visit);
}

// Where ComfyUI's editor knew the node otherwise than `spec` declares it.
std::vector<std::string> differencesFrom(const NodeSpec& spec, const Json& saved) {
  std::vector<std::string> differences;
  // Buttons, and a seed's control under either of its names.
  std::set<std::string> editorsOwn{"upload", "refresh", "control_after_generate", "fixed"};
  for (const EditorWidget& widget : editorWidgetsOf(spec.id)) editorsOwn.insert(widget.name);
  const auto isEditorsOwn = [&](const std::string& name) {
    return editorsOwn.contains(name) || name.starts_with('$');
  };
  for (const Json& socket : listOf(saved, "inputs")) {
    const std::string name = textOf(memberOf(socket, "name"));
    if (spec.input(name) == nullptr && !isEditorsOwn(name))
      differences.push_back("has no input " + name);
  }
  if (listOf(saved, "outputs").size() > spec.outputs.size())
    differences.emplace_back("lacks an output");
  const Json& values = listOf(saved, "widgets_values");
  const std::vector<Widget> widgets = widgetsIn(spec, values);
  for (const auto& [name, value] : objectOf(saved, "widgets_values_named").items()) {
    const auto isIt = [&](const Widget& widget) {
      return widget.input->name == name && values[widget.index] == value;
    };
    // A value that was saved only by name has no place in the list to compare.
    const bool isListed = std::find(values.begin(), values.end(), value) != values.end();
    if (!isEditorsOwn(name) && isListed && std::ranges::none_of(widgets, isIt))
      differences.push_back("takes another value for " + name);
  }
  return differences;
}

}  // namespace

// Renders ComfyUI's official templates with tiny seeded models under the names that they give.
//   GESSO_TEMPLATES=DIR   Another folder. Those that no index.tsv lists must run if all their nodes
//                         are known and all their models have stand-ins.
//   GESSO_CASES=TEXT      Only those that have TEXT in their names.
//   GESSO_FIXED_SIZES=1   Also the megapixel that some nodes bring every picture to. It is slow.
class TemplatesTest : public QObject {
  Q_OBJECT
  const Path folder_ = qEnvironmentVariableIsSet("GESSO_TEMPLATES")
                           ? Path(qgetenv("GESSO_TEMPLATES").toStdString())
                           : sourceFolder().parent_path() / "shared/templates";
  std::map<std::string, IndexRow> index_;
  ScratchFolder scratch_;
  std::optional<StandIns> standIns_;
  const NodeRegistry registry_ = nodes::builtinRegistry();
  const NodeCatalogue& catalogue_ = registry_.catalogue();
  const std::unique_ptr<Tokenizers> tokenizers_ = builtinTokenizers();
  std::unique_ptr<Backend> backend_;
  std::optional<Executor> executor_;
  std::set<std::string> rendered_;

  Path models() const { return scratch_ / "models"; }
  Path inputs() const { return scratch_ / "input"; }
  std::string bytesOf(const std::string& name) const {
    return readFile(folder_ / (name + ".json"), 16 << 20);
  }

  void addRows(const std::function<bool(const std::string&)>& isWanted) const {
    QTest::addColumn<int>("unused");
    int count = 0;
    for (const Path& file : std::set<Path>(std::filesystem::directory_iterator(folder_), {})) {
      const std::string name = file.stem();
      if (file.extension() != ".json" || !QByteArray(name).contains(qgetenv("GESSO_CASES")) ||
          !isWanted(name))
        continue;
      QTest::newRow(name.c_str()) << count++;
    }
    if (count == 0) QSKIP("No template has such a name.");
  }

  bool mustRun(const std::string& name) const {
    if (std::ranges::count(excusedTemplates, name) > 0) return false;
    if (const auto row = index_.find(name); row != index_.end())
      return std::ranges::count(familiesThatMustRun, row->second.family) > 0;
    return memberOf(Json::parse(bytesOf(name)), "nodes").is_array();
  }

  // Gives it its models and pictures, and returns the models that nothing stands for.
  std::set<std::string> provideFiles(Graph& graph) {
    std::set<std::string> lacking;
    int pictures = 0;
    for (const FileUse& use : fileUses(graph, catalogue_)) {
      if (use.kind == InputKind::ImageName) {
        const std::string name = formatted("{}.png", ++pictures);
        if (!std::filesystem::exists(inputs() / name))
          writeFileAtomically(inputs() / name, inputPicture(pictures));
        *use.value = Value(name);
      } else if (use.kind == InputKind::ModelName) {
        const std::string name = use.folder + "/" + replaceAll(use.name, "\\", "/");
        if (!standIns_->provide(name)) lacking.insert(name);
      }
    }
    return lacking;
  }

  static std::string errorsAmong(const std::vector<Problem>& problems, const Graph& graph) {
    std::string text;
    for (const Problem& problem : problems) {
      if (problem.severity == Severity::Error) text += describeProblem(graph, problem) + " ";
    }
    return text;
  }

  // What went wrong, if anything.
  std::string render(const Graph& graph, bool isOfPictures) {
    const std::vector<Problem> problems =
        checkGraph(graph, catalogue_, ModelFolders({models()}), ModelCatalogue(), {}, inputs());
    if (hasErrors(problems)) return errorsAmong(problems, graph);
    const Graph small =
        miniatureOf(graph, catalogue_, qEnvironmentVariableIsSet("GESSO_FIXED_SIZES"));
    // A template may have its saver bypassed, and only show its picture.
    const bool saves = std::ranges::any_of(small.nodes, [&](const auto& entry) {
      const NodeSpec* spec = catalogue_.find(entry.second.type);
      return spec != nullptr && spec->traits.saves == Saves::Pictures;
    });
    const Job job{.graph = small,
                  .modelFolders = {models()},
                  .inputFolder = inputs(),
                  .outputFolder = scratch_ / "output",
                  .wantsPixels = !saves};
    Outcome outcome;
    const JobFinished report =
        executor_->run(job, [&](const Event& event) { outcome.events.push_back(event); }, {});
    if (report.status != JobStatus::Done)
      return "It failed. " + errorsAmong(report.problems, job.graph);
    std::vector<Picture> results = outcome.all<Picture>();
    std::erase_if(results, [&](const Picture& picture) {
      return picture.isPreview || (saves && picture.path.empty());
    });
    if (!isOfPictures)
      return results.empty() && outcome.all<TextShown>().empty() ? "It shows nothing." : "";
    if (results.empty()) return "It gives no picture.";
    // A NaN or an infinite value on any wire has failed the job.
    const auto flat = std::ranges::find_if(results, isFlatPicture);
    return flat != results.end() ? formatted("The picture of node {} is flat.", flat->node) : "";
  }

 private slots:
  void initTestCase() {
    if (!std::filesystem::exists(folder_))
      QSKIP("No ../shared/templates with ComfyUI's templates.");
    index_ = templateIndexOf(folder_);
    std::filesystem::create_directories(inputs());
    standIns_.emplace(models());
    backend_ = openCpuBackend();
    executor_.emplace(registry_, *tokenizers_, *backend_, scratch_ / "timings");
  }

  // In every template, whatever its family.
  void nodesAreDeclaredAsTheyWereSaved() {
    std::set<std::string> differences;
    for (const Path& file : std::filesystem::directory_iterator(folder_)) {
      if (file.extension() != ".json" ||
          !QByteArray(file.stem().string()).contains(qgetenv("GESSO_CASES")))
        continue;
      forEachSavedNode(Json::parse(bytesOf(file.stem())), [&](const Json& saved) {
        const NodeSpec* spec = catalogue_.find(textOf(memberOf(saved, "type")));
        // Gesso's nodes for video lack the later options for codecs, depth and HDR.
        if (spec == nullptr || spec->id == "CreateVideo" || spec->id == "SaveVideo") return;
        for (const std::string& difference : differencesFrom(*spec, saved))
          differences.insert(spec->id + " " + difference);
      });
    }
    QVERIFY2(differences.empty(),
             join(std::vector(differences.begin(), differences.end()), "; ").c_str());
  }

  void runs_data() {
    addRows([&](const std::string& name) { return mustRun(name); });
  }
  void runs() {
    const std::string name = QTest::currentDataTag();
    const Surroundings surroundings{.nodes = catalogue_,
                                    .models = ModelFolders({models()}),
                                    .inputFolder = inputs(),
                                    .hashing = Hashing::ForMissingModels};
    ImportedGraph imported = beginImport(bytesOf(name), name, surroundings);
    const std::set<std::string> lacking = provideFiles(imported.graph);
    const std::string lack =
        "Nothing stands for " + join(std::vector(lacking.begin(), lacking.end()), ", ");
    const bool isListed = index_.contains(name);
    if (!isListed && !lacking.empty()) QSKIP(lack.c_str());
    QVERIFY2(lacking.empty(), lack.c_str());
    finishImport(imported, surroundings);
    const std::string details = join(importDetails(imported.report, imported.graph), " ");
    if (!isListed && !imported.report.missingNodes.empty()) QSKIP(details.c_str());
    QVERIFY2(!imported.report.lacksSomething(), details.c_str());
    for (const ImportNote& note : imported.report.notes) {
      // No stand-in has the hash of the file that it stands for.
      const bool isOfAHash = note.message.find("not the recorded hash") != std::string::npos;
      QVERIFY2(note.likeness == Likeness::Exact || isOfAHash, note.message.c_str());
    }

    const bool isOfPictures = isListed && index_.at(name).category == "image";
    std::map<NodeId, std::set<std::string>> branchesTaken;
    for (const SwitchSetting& setting : switchSettingsOf(imported.graph, catalogue_)) {
      const FlatGraph flat = flatten(setting.graph, catalogue_);
      for (const auto& [id, branch] : flat.choices) {
        if (!flat.unchosen.contains(id)) branchesTaken[id].insert(branch);
      }
      const std::string fault = render(setting.graph, isOfPictures);
      QVERIFY2(fault.empty(), formatted("With its switches {}: {}", setting.name, fault).c_str());
    }
    for (const auto& [id, branches] : branchesTaken)
      QVERIFY2(branches.size() > 1, ("No flag turns the switch " + id).c_str());
    rendered_.insert(name);
  }

  void thoseThatRunAreNearlyAllOfImageUsage() {
    if (index_.empty() || qEnvironmentVariableIsSet("GESSO_CASES") || rendered_.empty())
      QSKIP("The share needs an index.tsv, and a run of every template.");
    int usage = 0;
    int allUsage = 0;
    int count = 0;
    int allCount = 0;
    for (const auto& [name, row] : index_) {
      if (row.category != "image") continue;
      allUsage += row.usage;
      ++allCount;
      if (!rendered_.contains(name)) continue;
      usage += row.usage;
      ++count;
    }
    const double share = static_cast<double>(usage) / allUsage;
    qInfo("%d of %d image templates run: %.1f%% of their usage.", count, allCount, 100 * share);
    QCOMPARE_GE(share, 0.95);
  }
};

const Suite<TemplatesTest> suite;

}  // namespace gesso::test

#include "templates_test.moc"
