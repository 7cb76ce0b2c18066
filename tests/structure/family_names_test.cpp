#include <QRegularExpression>
#include <algorithm>
#include <map>
#include <set>

#include "engine/core/text.h"
#include "engine/family_registry/families.h"
#include "engine/formats/graph/node_catalogue_file.h"
#include "tests/structure/sources.h"

namespace gesso::test {
namespace {

// The list of families, and the list of nodes.
const std::set<std::string> registries{"engine/family_registry/family_list.h",
                                       "nodes/registry.cpp"};

// Other programs, scripts and formats whose own names start like a family's.
const QStringList otherPrograms{"stable-diffusion.cpp", "sdcpp",       "SD.Next",    "sd-webui-",
                                "sd-dynamic-prompts",   "sd-metadata", "SD upscale", "SVDQuant"};

// Names with which ordinary words and phrases start: "animation", "an image".
const std::set<std::string> startsOfWords{"anima"};

// Finds the families' names in any case and spelling: "SD 3", "sd3", "emptySd3Latent", "SD_3".
class NameFinder {
 public:
  explicit NameFinder(std::span<const Family> families) {
    for (const Family& family : families) {
      std::vector<std::string> names{family.id, family.name};
      names.insert(names.end(), family.versions.begin(), family.versions.end());
      names.insert(names.end(), family.aliases.begin(), family.aliases.end());
      for (const std::string& name : names) familyByName_[lettersOf(name)] = family.id;
    }
    // The longest first, so that "SD 3" is not taken for "SD".
    QStringList patterns;
    for (const auto& [name, family] : familyByName_) patterns.prepend(patternOf(name));
    const QString wordStart = "(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z])|(?=[A-Z][a-z]))";
    pattern_.setPattern(wordStart + "(?:" + patterns.join('|') + ")");
  }

  // The first spelling of each family that it names, by the family's id.
  std::map<std::string, std::string> in(const QString& text) const {
    std::map<std::string, std::string> found;
    for (const QRegularExpressionMatch& match : pattern_.globalMatch(text)) {
      const std::string spelling = match.captured().toStdString();
      found.emplace(familyByName_.at(lettersOf(spelling)), spelling);
    }
    return found;
  }

 private:
  static std::string lettersOf(const std::string& name) {
    std::string letters = lowerAscii(name);
    std::erase_if(letters, [](unsigned char c) { return std::isalnum(c) == 0; });
    return letters;
  }

  // A name of two or three letters must end its word, which "SDE" does not. So must those above.
  static QString patternOf(const std::string& letters) {
    const QString loose =
        "(?i:" + QString::fromStdString(letters).split("", Qt::SkipEmptyParts).join("[-_. ]?") +
        ")";
    return letters.size() > 3 && !startsOfWords.contains(letters)
               ? loose
               : loose + "(?:(?![A-Za-z])|(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z]))";
  }

  std::map<std::string, std::string> familyByName_;
  QRegularExpression pattern_;
};

class NameRules {
 public:
  NameRules(std::span<const Family> families, const std::vector<std::string>& nodeIds)
      : finder_(families) {
    for (const Family& family : families) {
      QStringList& names = borrowedNames_["engine/families/" + family.id + "/"];
      for (const EncoderType& type : family.encoderTypes)
        names << QString::fromStdString(type.name);
      if (family.importDefaults && !family.importDefaults->vaeFile.empty())
        names << QString::fromStdString(family.importDefaults->vaeFile);
    }
    for (const std::string& id : nodeIds) {
      if (!finder_.in(QString::fromStdString(id)).empty())
        namedNodes_ << QString::fromStdString(id);
    }
    std::ranges::sort(namedNodes_, std::greater(), [](const QString& id) { return id.size(); });
  }

  // "FILE names SPELLING" for each family that a file has no right to name.
  std::vector<std::string> breachesIn(const std::vector<Source>& sources) const {
    std::map<std::string, std::set<std::string>> declared;
    for (const Source& source : sources) {
      if (source.name.starts_with("nodes/")) declared[stemOf(source)].merge(declaredIn(source));
    }
    std::vector<std::string> breaches;
    for (const Source& source : sources) {
      if (registries.contains(source.name)) continue;
      QString text = QString::fromStdString(source.name + "\n" + source.text);
      // To mention a node is not to name its family.
      for (const QString& name : namedNodes_ + otherPrograms)
        text.replace(name, "*", Qt::CaseInsensitive);
      for (const auto& [folder, names] : borrowedNames_) {
        if (!source.name.starts_with(folder)) continue;
        for (const QString& name : names) text.replace(name, "*");
      }
      for (const auto& [family, spelling] : finder_.in(text)) {
        if (!source.name.starts_with("engine/families/" + family + "/") &&
            !declared[stemOf(source)].contains(family))
          breaches.push_back(source.name + " names " + spelling);
      }
    }
    return breaches;
  }

 private:
  // A node's header goes with its .cpp file.
  static std::string stemOf(const Source& source) {
    return source.name.substr(0, source.name.rfind('.'));
  }

  // The families after which the nodes that the file declares are named.
  std::set<std::string> declaredIn(const Source& source) const {
    static const QRegularExpression declaration(R"re((?:\.id = |>\()"(\w+)")re");
    std::set<std::string> families;
    for (const auto& match : declaration.globalMatch(QString::fromStdString(source.text))) {
      if (!namedNodes_.contains(match.captured(1))) continue;
      for (const auto& [family, spelling] : finder_.in(match.captured(1))) families.insert(family);
    }
    return families;
  }

  NameFinder finder_;
  QStringList namedNodes_;  // The longest first.
  // By a family's folder: its encoders' types and its VAE's file, which may be named after another.
  std::map<std::string, QStringList> borrowedNames_;
};

}  // namespace

class FamilyNamesTest : public QObject {
  Q_OBJECT

 private slots:
  void onlyItsFolderAndItsNodesNameAFamily() {
    const std::vector<Source> sources = productSources();
    QVERIFY(sources.size() > 500);
    const NameRules rules(allFamilies(), builtinNodeCatalogue().ids());
    const std::vector<std::string> breaches = rules.breachesIn(sources);
    QVERIFY2(breaches.empty(), join(breaches, "\n").c_str());
  }

  void everyFamilysFolderIsRegistered() {
    std::set<std::string> folders;
    for (const auto& entry :
         std::filesystem::directory_iterator(sourceFolder() / "engine/families")) {
      if (entry.is_directory()) folders.insert(entry.path().filename());
    }
    std::set<std::string> ids;
    for (const Family& family : allFamilies()) ids.insert(family.id);
    QCOMPARE(ids, folders);
  }

  void everyRegisteredNameIsCaught() {
    const NameRules rules(allFamilies(), {});
    for (const Family& family : allFamilies()) {
      for (const std::string& name : {family.id, family.name, family.versions.at(0)}) {
        const std::string text = "// Only for " + name + ".";
        QCOMPARE(rules.breachesIn({{"engine/core/a.cpp", text}}).size(), 1U);
        QCOMPARE(rules.breachesIn({{"engine/families/other/a.cpp", text}}).size(), 1U);
        QCOMPARE(rules.breachesIn({{"engine/families/" + family.id + "/a.cpp", text}}).size(), 0U);
      }
    }
  }

  void theRulesCatchABreach_data() {
    QTest::addColumn<QString>("file");
    QTest::addColumn<QString>("text");
    QTest::addColumn<bool>("isBreach");
    const auto row = [](const char* name, const char* file, const char* text, bool isBreach) {
      QTest::newRow(name) << QString(file) << QString(text) << isBreach;
    };
    row("in camel case", "ui/a.cpp", "bool isQImageModel;", true);
    row("in capitals", "ui/a.cpp", "#define HAS_Q_IMAGE", true);
    row("run together", "ui/a.cpp", "qimageguidance", true);
    row("an alias", "app/a.cpp", "Use Quokka.", true);
    row("a short name", "app/a.cpp", "int qiBlocks;", true);
    row("an include", "ui/a.cpp", "#include \"engine/families/q_image/network.h\"", true);
    row("in a file's name", "ui/q_image.cpp", "", true);
    row("inside other words", "ui/a.cpp", "freqImage qis QIS", false);
    row("a node's id", "ui/a.cpp", "add(\"QImageShift\"); qImageShift();", false);
    row("its own node", "nodes/a/b.cpp", ".id = \"QImageShift\", \"For Q-Image\"", false);
    row("beside its node's id", "nodes/a/b.cpp", "\"QImageShift\", \"For Q-Image\"", true);
    row("a borrowed file", "engine/families/okapi/a.cpp", "q_image_vae.safetensors", false);
    row("beside a borrowed file", "engine/families/okapi/a.cpp", "q_image_vae", true);
    row("another's borrowed file", "ui/a.cpp", "q_image_vae.safetensors", true);
    row("another node", "nodes/a/b.cpp", ".id = \"Shift\", \"For Q-Image\"", true);
  }

  void theRulesCatchABreach() {
    QFETCH(const QString, file);
    QFETCH(const QString, text);
    QFETCH(const bool, isBreach);
    const std::vector<Family> families{
        {.id = "q_image", .name = "Q-Image", .aliases = {"Quokka", "QI"}},
        {.id = "okapi",
         .name = "Okapi",
         .importDefaults = ImportDefaults{.vaeFile = "q_image_vae.safetensors"}}};
    const NameRules rules(families, {"QImageShift", "Shift"});
    QCOMPARE(!rules.breachesIn({{file.toStdString(), text.toStdString()}}).empty(), isBreach);
  }
};

const Suite<FamilyNamesTest> familyNamesSuite;

}  // namespace gesso::test

#include "family_names_test.moc"
