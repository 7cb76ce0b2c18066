#include <algorithm>

#include "engine/family_registry/inspection.h"
#include "engine/family_registry/lora_families.h"
#include "engine/formats/graph/node_catalogue_file.h"
#include "engine/library/tables.h"
#include "tests/support/suite.h"

namespace gesso::test {
namespace {

TensorFileHeader headerWith(const std::vector<std::string>& names) {
  TensorFileHeader header;
  for (const std::string& name : names) header.tensors[name] = {"F16", {4, 4}, 0, 32};
  return header;
}

}  // namespace

class FamilyRegistryTest : public QObject {
  Q_OBJECT

 private slots:
  void everyFamilyIsWhole() {
    const Json& formats = builtInTable("latent_formats").at("formats");
    const NodeCatalogue nodes = builtinNodeCatalogue();
    for (const Family& family : allFamilies()) {
      const char* id = family.id.c_str();
      QVERIFY2(family.holds != nullptr, id);
      QVERIFY2(family.recognise != nullptr, id);
      QVERIFY2((family.relabel == nullptr) != (family.namesOf == nullptr), id);
      QVERIFY2(!family.holds({}), id);
      QCOMPARE(std::ranges::count(allFamilies(), family.name, &Family::name), 1);
      VERIFY_CONTAINS(familiesThatRun(), family.versions.at(0));
      const auto isItsFormat = [&](const Json& format) {
        return format.at("name") == family.latentFormat;
      };
      QCOMPARE(std::ranges::count_if(formats, isItsFormat), 1);
      if (family.importDefaults)
        QVERIFY2(nodes.find(family.importDefaults->shiftNode) != nullptr, id);
    }
  }

  void everyLatentFormatHasAPreviewOfItsChannels() {
    for (const Json& format : builtInTable("latent_formats").at("formats")) {
      QCOMPARE(format.at("preview").size(), 3U);
      // A cell that packs 2×2 of the autoencoder's own has one factor for all four.
      const auto channels = format.at("channels").get<std::size_t>();
      const bool isPacked = format.at("name").get<std::string>().ends_with("-packed");
      for (const Json& colour : format.at("preview"))
        QCOMPARE(colour.size(), isPacked ? channels / 4 : channels);
    }
  }

  void theLoadersOfferEveryFamilysEncoders() {
    const NodeCatalogue nodes = builtinNodeCatalogue();
    for (const auto& [loader, files] : {std::pair{"CLIPLoader", 1}, {"DualCLIPLoader", 2}}) {
      const InputSpec& input = *nodes.find(loader)->input("type");
      QVERIFY(!encoderTypesFor(files).empty());
      for (const EncoderType& type : encoderTypesFor(files)) {
        QCOMPARE(std::ranges::count(input.choices, type.name), 1);
        VERIFY_CONTAINS(input.tooltip, type.name);
      }
    }
  }

  void aFamilyWinsOverTheForeignModelsThatDoNotResembleIt() {
    const std::string wanSign = "head.modulation";
    QCOMPARE(foreignFamilyOf(headerWith({wanSign})), "Wan");
    const TensorFileHeader both = headerWith({wanSign, "caption_projection.0.linear.weight"});
    QCOMPARE(foreignFamilyOf(both), nullptr);
    QCOMPARE(familyOf(both)->id, "hidream");

    const TensorFileHeader lookalike =
        headerWith({"t_embedder1.mlp.0.weight", "caption_projection.0.linear.weight"});
    QCOMPARE(foreignFamilyOf(lookalike), "HiDream-O1");
    QCOMPARE(familyOf(lookalike), nullptr);
  }

  void theSameHoldsForLoras() {
    QCOMPARE(familyOfLora(headerWith({"lora_unet_blocks_0_ffn_0.diff"})), "Wan");
    QCOMPARE(familyOfLora(
                 headerWith({"lora_unet_blocks_0_ffn_0.diff", "lora_unet_joint_blocks_0.diff"})),
             "SD 3");
    QCOMPARE(familyOfLora(headerWith({"lora_unet_double_blocks_0_img_mlp_0.diff"})), "FLUX");
    QCOMPARE(familyOfLora(headerWith({"lora_unet_double_blocks_0_img_mlp_fc1.diff"})),
             "Hunyuan Video");
  }

  void theLongestWordInANameTellsItsFamily() {
    QCOMPARE(familyInName("Flux.1-dev").family->id, "flux");
    QCOMPARE(familyInName("Flux.2-dev").family->id, "flux2");
    QVERIFY(familyInName("HiDream-O1").isForeign);
    QCOMPARE(familyInName("dreamshaper").family, nullptr);
    QVERIFY(!familyInName("dreamshaper").isForeign);
  }
};

const Suite<FamilyRegistryTest> familyRegistrySuite;

}  // namespace gesso::test

#include "family_registry_test.moc"
