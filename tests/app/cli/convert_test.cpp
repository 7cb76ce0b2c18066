#include <set>

#include "engine/core/json.h"
#include "engine/core/text.h"
#include "engine/os/locations.h"
#include "tests/app/cli/workspace.h"

namespace gesso::test {
namespace {

std::string workflow() {
  return readFile(sourceFolder() / "tests/engine/interop/workflows/schema_1.json", 1 << 20);
}

}  // namespace

class ConvertTest : public QObject {
  Q_OBJECT

 private slots:
  void writesEachFormatAndNeverOverwritesUnasked() {
    Workspace here;
    here.write("in.json", workflow());
    const auto contents = [&](const char* name) { return readFile(here / name, 1 << 20); };
    Outcome outcome = here.run({"convert", "in.json", "a.gesso.json", "--json"});
    VERIFY_EXIT(outcome, 0);
    QCOMPARE(outcome.json()["outputs"][0].toString(), "a.gesso.json");
    VERIFY_CONTAINS(outcome.err, "PromptChoices");
    VERIFY_CONTAINS(contents("a.gesso.json"), "gesso-graph");

    outcome = here.run({"convert", "a.gesso.json", "new/b.json", "--to", "comfy"});
    VERIFY_EXIT(outcome, 0);
    outcome = here.run({"convert", "new/b.json", "new/b.json", "--to", "comfy-api"});
    VERIFY_EXIT(outcome, 2);
    VERIFY_CONTAINS(outcome.err, "--force");
    VERIFY_CONTAINS(contents("new/b.json"), "last_link_id");
    outcome = here.run({"convert", "new/b.json", "new/b.json", "--to", "comfy-api", "--force"});
    VERIFY_EXIT(outcome, 0);
    VERIFY_CONTAINS(outcome.err, "does not know the names");
    VERIFY_CONTAINS(contents("new/b.json"), "class_type");

    VERIFY_CONTAINS(here.run({"convert", "in.json", "c.json", "--to", "api"}).err, "comfy-api");
    VERIFY_CONTAINS(here.run({"convert", "in.json", "new"}).err, "is a folder");
    QCOMPARE(here.filesIn("new").size(), 1);
  }

  void everyNodeThatComfyUiLacksIsWarnedOf() {
    Workspace here;
    const auto listIn = [](const Path& file, const char* key) {
      return Json::parse(readFile(file, 16 << 20)).at(key);
    };
    Json graph = Json::parse(readFile(helloGraph().toStdString(), 1 << 20));
    for (const Json& node : listIn(resourceFolder() / "nodes.json", "nodes"))
      graph["nodes"][node.at("id").get<std::string>()] = {{"type", node.at("id")}};
    const Path golden = sourceFolder() / "tests/reference/golden";
    std::set<Path> files(std::filesystem::directory_iterator(golden / "declarations"), {});
    files.insert({golden / "declarations.json", golden / "logic_declarations.json"});
    for (const Path& file : files) {
      for (const Json& node : listIn(file, "cases"))
        graph["nodes"].erase(node.at("id").get<std::string>());
    }
    here.write("all.gesso.json", graph.dump());
    const Outcome outcome =
        here.run({"convert", "all.gesso.json", "out.json", "--to", "comfy", "--no-models"});
    VERIFY_EXIT(outcome, 0);
    for (const auto& [id, node] : graph["nodes"].items()) {
      // An add-on has the first kind, and the rest are written as something of ComfyUI's.
      if (node.at("type") != id || id.find("GGUF") != std::string::npos || id == "PromptChoices" ||
          id == "PrimitiveSeed" || id == "Reroute" || id == "Note")
        continue;
      // ComfyUI has these too: since the recorded version, or in its custom_nodes folder.
      if (id.ends_with("Loop") || id == "SaveImageWebsocket") continue;
      VERIFY_CONTAINS(outcome.err, formatted("({}): ComfyUI has no such node", id));
    }
  }

  void aWorkflowRunsWithItsWildcardsAndItsSeed() {
    Workspace here;
    here.write("in.json", replaceAll(workflow(), "{red|blue}", "{__colour__}"));
    here.write("models/wildcards/colour.txt", "green\n");
    const Outcome outcome = here.run({"render", "in.json", "--models", "models", "--device", "cpu",
                                      "--set", "Dice.value=18446744073709551615"});
    VERIFY_EXIT(outcome, 0);
    const QImage picture = here.picture("out/shapes/18446744073709551615-7-%Nobody.x%_00001.png");
    VERIFY_CONTAINS(picture.text("prompt").toStdString(), "a green circle");
    VERIFY_CONTAINS(picture.text("workflow").toStdString(), "[18446744073709551615,\"increment\"]");
  }
};

const Suite<ConvertTest> suite;

}  // namespace gesso::test

#include "convert_test.moc"
