#include "engine/devices/sim/sim_backend.h"
#include "tests/engine/support/comparison.h"
#include "tests/engine/support/node_cases.h"
#include "tests/parity/seeded_models.h"

namespace gesso::test {
namespace {

// A control must be far outside the tolerance, or the test could pass with its input ignored.
constexpr double farOff = 1e-2;

std::vector<Shape> shapesOf(const Datum& datum) {
  std::vector<Shape> shapes;
  shapes.reserve(datum.tensors.size());
  for (const Tensor& tensor : datum.tensors) shapes.push_back(tensor.shape());
  return shapes;
}

// Empty if every wire has what ComfyUI gave, in the shapes that the dry run foresaw.
std::string faultOf(const NodeCase& expected, const Testimony& seen) {
  if (seen.outcome.report.status != JobStatus::Done) return seen.outcome.messages();
  // Only a node that decides, such as TextGenerate, may have the rest planned again.
  for (const std::vector<Forecast> plans = seen.outcome.all<Forecast>();
       const Forecast& plan : std::span(plans).first(plans.size() - 1)) {
    if (plan.decidedBy.empty()) return "planned again: " + seen.outcome.messages();
  }
  if (seen.outcome.report.peakBytes > seen.outcome.all<Forecast>().front().peakBytes)
    return "the peak is over its forecast";
  std::string faults;
  for (std::size_t i = 0; i < expected.wires.size(); ++i) {
    const NodeCase::Wire& wire = expected.wires[i];
    const Datum& real = seen.real[i];
    const std::string where =
        formatted("output {} of node {}", wire.source.output, wire.source.node);
    if (real.literal != wire.expected.literal)
      return formatted("{} is {}", where, real.literal.value_or(Value()).toString());
    if (shapesOf(real) != seen.dryShapes[i]) return where + " has other shapes in the dry run";
    if (real.literal) continue;
    const double error = relativeError(real.tensors.at(0), wire.expected.tensors.front());
    if (!(error <= expected.tolerance)) faults += formatted("{} is off by {}. ", where, error);
    if (wire.control.defined() && relativeError(real.tensors.front(), wire.control) <= farOff)
      return where + " matches its control too";
  }
  return faults;
}

}  // namespace

// GESSO_CASES=TEXT keeps only the cases that have TEXT in their names.
class NodeParityTest : public QObject {
  Q_OBJECT
  ScratchFolder models_;
  std::set<std::string> written_;
  std::vector<NodeCase> cases_;

  void addRows(const std::function<bool(const NodeCase&)>& isWanted = {}) {
    QTest::addColumn<int>("index");
    for (int i = 0; i < std::ssize(cases_); ++i) {
      if (QByteArray(cases_[i].name).contains(qgetenv("GESSO_CASES")) &&
          (!isWanted || isWanted(cases_[i])))
        QTest::newRow(cases_[i].name.c_str()) << i;
    }
  }

  Testimony run(const NodeCase& sample, Backend& backend, MemoryCaps caps = {}) {
    for (const std::string& manifest : sample.manifests) {
      if (written_.insert(manifest).second) writeSeededModel(manifest, models_.path());
    }
    std::vector<Link> wires;
    wires.reserve(sample.wires.size());
    for (const NodeCase::Wire& wire : sample.wires) wires.push_back(wire.source);
    return witness(backend, models_.path(), sample.graph, wires, caps);
  }

 private slots:
  void initTestCase() { cases_ = nodeCases(); }

  void matchesComfyUi_data() { addRows(); }
  void matchesComfyUi() {
    QFETCH(const int, index);
    const std::string fault = faultOf(cases_[index], run(cases_[index], *openCpuBackend()));
    QVERIFY2(fault.empty(), fault.c_str());
  }

  // Whatever steers a pass must reach its graph, or keep it from being reused.
  void matchesAsGraphs_data() {
    addRows([](const NodeCase& sample) {
      return !sample.manifests.empty() &&
             std::ranges::any_of(sample.graph.nodes,
                                 [](const auto& entry) {
                                   return entry.second.type.starts_with("KSampler") ||
                                          entry.second.type.starts_with("SamplerCustom");
                                 }) &&
             (sample.name.starts_with("control") || sample.name.starts_with("guidance") ||
              sample.name.starts_with("large") || sample.name.starts_with("z_image/") ||
              sample.name == "flux2/references" ||
              sample.name == "flux2_diffusers/cached_references" ||
              sample.name.starts_with("flux3/editing") || sample.name.starts_with("uso/") ||
              sample.name.starts_with("krea2/ref") || sample.name == "anima/base" ||
              sample.name == "qwen_image/edit_2511" || sample.name == "qwen_image/fun" ||
              sample.name == "qwen_image/diffsynth_inpaint_and_instantx" ||
              sample.name == "z_image_control/two");
    });
  }
  void matchesAsGraphs() {
    QFETCH(const int, index);
    const Testimony seen = run(cases_[index], *sim::openBackend({.capturesGraphs = 1}));
    const std::string fault = faultOf(cases_[index], seen);
    QVERIFY2(fault.empty(), fault.c_str());
    QVERIFY2(seen.outcome.messages().find("captured") == std::string::npos,
             seen.outcome.messages().c_str());
  }

  // A refusal says the least that the graph needs, and half as much again must do.
  void runsOnATightBudget_data() {
    // These two work on a megapixel, which takes the simulated device seconds. The cases with
    // ReferenceLatent run the same networks.
    addRows([](const NodeCase& sample) {
      return sample.name != "qwen_image/edit_node" && sample.name != "qwen_image/edit_plus_node";
    });
  }
  void runsOnATightBudget() {
    QFETCH(const int, index);
    const std::unique_ptr<Backend> device = sim::openBackend();
    MemoryCaps caps{.vram = 1};
    Testimony seen = run(cases_[index], *device, caps);
    if (seen.outcome.report.status == JobStatus::DoesNotFit) {
      caps.vram = seen.outcome.report.neededBytes / 2 * 3;
      seen = run(cases_[index], *device, caps);
    }
    const std::string fault = faultOf(cases_[index], seen);
    QVERIFY2(fault.empty(), fault.c_str());
    QVERIFY(seen.outcome.report.peakBytes <= caps.vram);
  }
};

const Suite<NodeParityTest> suite;

}  // namespace gesso::test

#include "node_parity_test.moc"
