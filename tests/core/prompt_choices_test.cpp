#include "engine/graph/prompt_choices.h"

#include "engine/library/wildcards.h"
#include "tests/support/suite.h"

namespace gesso::test {
namespace {

std::map<std::string, int> tally(std::string_view text, const WildcardSource& wildcards = {}) {
  std::map<std::string, int> counts;
  for (std::uint64_t seed = 0; seed < 400; ++seed)
    ++counts[makeChoices(text, seed, wildcards).text];
  return counts;
}

std::string outcomes(std::string_view text, const WildcardSource& wildcards = {}) {
  std::string all;
  for (const auto& [outcome, count] : tally(text, wildcards)) all += "<" + outcome + ">";
  return all;
}

}  // namespace

class PromptChoicesTest : public QObject {
  Q_OBJECT
  ScratchFolder models_;
  WildcardSource files_ = [this](const std::string& name) {
    return readWildcard(ModelFolders({models_.path()}), name);
  };

 private slots:
  void readsAsComfyUisEditorDoes() {
    QCOMPARE(outcomes("a {b|{c|d} e|}"), "<a ><a b><a c e><a d e>");
    QCOMPARE(outcomes(R"(\{a\|b\} \(c\) {{d}} e|f} g\)"), R"(<{a|b} \(c\) d e|f} g\>)");
    QCOMPARE(outcomes(R"({a\|b|c\}})"), "<a|b><c}>");
    QCOMPARE(outcomes("{a|b"), "<a><b>");
    QCOMPARE(outcomes("a // {b|c}\r\nd /* e\n */f /*/ g"), "<a \r\nd f /*/ g>");
    QCOMPARE(outcomes("^__^ __a, b__ ___ 猫"), "<^__^ __a, b__ ___ 猫>");
  }

  void weightsChangeTheOdds() {
    const auto counts = tally("{3::a| 0.5::b|0.5::c|0::d}");
    QVERIFY(counts.at("a") > 270 && counts.at("a") < 330 && counts.size() == 3);
    QCOMPARE(outcomes("{-1::a|nan::b|(c:2)}"), "<(c:2)><-1::a><nan::b>");
  }

  // SplitMix64's first numbers for seed 0 are 0.88, 0.43 and 0.03 of its range.
  void aSeedAlwaysChoosesAlike() {
    const std::string digit = "{0|1|2|3|4|5|6|7|8|9}";
    QCOMPARE(makeChoices(digit + digit + digit, 0).text, "840");
  }

  void wildcardsAreLinesOfFiles() {
    writeFileAtomically(models_ / "wildcards/Animals/pets.txt",
                        "\xEF\xBB\xBF# Mine\r\n cat \r\n\r\n__size__ dog");
    writeFileAtomically(models_ / "wildcards/size.txt", "{big|tiny}\n");
    QCOMPARE(outcomes("a __animals\\pets__", files_), "<a big dog><a cat><a tiny dog>");
    QCOMPARE(ModelFolders({models_.path()}).list(wildcardsKind).names.size(), 2U);
    const ChosenPrompt missing = makeChoices("a __colour__ fox", 0, files_);
    QCOMPARE(missing.text, "a __colour__ fox");
    QVERIFY(missing.missingWildcards.contains("colour"));
  }

  void staysInItsFoldersAndItsLimits() {
    const auto refusal = [&](const std::string& text) {
      return errorOf([&] { makeChoices(text, 0, files_); });
    };
    writeFileAtomically(models_ / "private.txt", "not a wildcard");
    VERIFY_CONTAINS(refusal("__../private__"), "outside the wildcards folders");
    writeFileAtomically(models_ / "wildcards/again.txt", "__again__");
    VERIFY_CONTAINS(refusal("__again__"), "names itself");
    VERIFY_CONTAINS(refusal(std::string(101, '{')), "more than 100 deep");
    writeFileAtomically(models_ / "wildcards/long.txt", std::string(60'000, 'x'));
    VERIFY_CONTAINS(refusal("__long__ __long__"), "passes 100000 bytes");
    const auto doubling = [](const std::string& name) {
      return name.size() > 60
                 ? std::string()
                 : formatted("{{|0::{1}}}__{0}x____{0}x__", name, std::string(1000, 'y'));
    };
    VERIFY_CONTAINS(errorOf([&] { makeChoices("__x__", 0, doubling); }), "Use fewer");
  }
};

const Suite<PromptChoicesTest> suite;

}  // namespace gesso::test

#include "prompt_choices_test.moc"
