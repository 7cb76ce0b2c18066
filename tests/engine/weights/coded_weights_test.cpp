#include <numeric>

#include "engine/core/json.h"
#include "engine/core/text.h"
#include "engine/devices/sim/sim_backend.h"
#include "engine/formats/tensors/coding.h"
#include "engine/formats/tensors/scaled_tensors.h"
#include "engine/ops/copy_stream.h"
#include "engine/ops/fused_checks.h"
#include "engine/ops/matrices.h"
#include "engine/ops/stored_products.h"
#include "engine/ops/weighted.h"
#include "tests/engine/support/comparison.h"
#include "tests/fuzz/model_header.h"
#include "tests/parity/seeded_models.h"
#include "tests/support/safetensors_bytes.h"

namespace gesso::test {
namespace {

Path codedFile() { return referenceFolder() / "golden/coded.safetensors"; }

// The golden file, to be written again with another header.
struct CodedBytes {
  CodedBytes() {
    const std::string whole = readFile(codedFile(), 1 << 20);
    std::uint64_t length = 0;
    std::memcpy(&length, whole.data(), sizeof length);
    header = Json::parse(whole.substr(sizeof length, length));
    data = whole.substr(sizeof length + length);
  }

  void describe(const std::string& layer, const Json& description) {
    header["__metadata__"]["_quantization_metadata"] =
        Json{{"layers", {{layer, description}}}}.dump();
  }
  // Pads it with spaces.
  void overwrite(const std::string& name, std::string bytes) {
    const Json& range = header.at(name).at("data_offsets");
    bytes.resize(range[1].get<std::size_t>() - range[0].get<std::size_t>(), ' ');
    data.replace(range[0].get<std::size_t>(), bytes.size(), bytes);
  }
  // No tensor is aligned in it.
  std::string bytes() const {
    std::string text = header.dump();
    text.resize(text.size() / 8 * 8 + 9, ' ');
    return safetensorsBytes(text, data);
  }

  Json header;
  std::string data;
};

Tensor countingFrom(std::int64_t first, std::int64_t count) {
  std::vector<std::int64_t> ids(count);
  std::iota(ids.begin(), ids.end(), first);
  return ops::fromValues(ids, {count});
}

}  // namespace

// golden/coded.safetensors has a matrix in each type, from comfy-kitchen and bitsandbytes.
class CodedWeightsTest : public QObject {
  Q_OBJECT
  ScratchFolder scratch_;

  static void addLayers() {
    QTest::addColumn<QByteArray>("weight");
    for (const auto& [name, entry] : readTensorFileHeader(codedFile()).tensors) {
      if (name.ends_with(".weight"))
        QTest::newRow(name.substr(0, name.find('.')).c_str()) << QByteArray(name.c_str());
    }
  }

  Path written(const CodedBytes& file) const {
    writeFileAtomically(scratch_ / "edited.safetensors", file.bytes());
    return scratch_ / "edited.safetensors";
  }

 private slots:
  void everyTypeIsThereAsOneTensorALayer() {
    std::set<std::string> types;
    for (const auto& [name, entry] : readTensorFileHeader(codedFile()).tensors) {
      QVERIFY2(name.ends_with(".weight") || name.ends_with(".bias"), name.c_str());
      QVERIFY2(isReadable(entry), name.c_str());
      types.insert(entry.dtype);
    }
    for (const CodedType& each : codedTypes)
      QVERIFY2(types.contains(std::string(each.name)), std::string(each.name).c_str());
  }

  void expandsAsItsMakersCodeDoes_data() { addLayers(); }
  void expandsAsItsMakersCodeDoes() {
    const std::string layer = QTest::currentDataTag();
    const GoldenTensors expected("coded_values");
    const Tensor values = WeightFile::open(codedFile())->values(layer + ".weight");
    const Tensor inputs =
        ops::fromValues(seededValues(layer, 2 * values.size(1)), {values.size(1), 2});
    VERIFY_CLOSE(ops::matrixProduct(values, inputs), expected[layer + ".product"], 2e-6);
    VERIFY_CLOSE(ops::slice(values, 0, values.size(0) - 1, 1), expected[layer + ".last_row"], 1e-6);
    QCOMPARE_GT(relativeError(ops::slice(values, 0, 0, 1), expected[layer + ".last_row"]), 0.1);
  }

  void theKernelIsInUse() {
    const auto backend = sim::openBackend();
    for (const Device device : {Device(), backend->compute().device}) {
      for (const DType dtype : {DType::Float32, DType::Float16, DType::BFloat16})
        QVERIFY(fused::isTrusted(fused::Operator::ExpandCodes, device, dtype));
    }
  }

  // Rows are looked up by LibTorch's operators, and most whole matrices expanded by the kernel.
  void everyWayToItGivesTheSameBits_data() { addLayers(); }
  void everyWayToItGivesTheSameBits() {
    QFETCH(const QByteArray, weight);
    const std::string name = weight.toStdString();
    const auto file = WeightFile::open(codedFile());
    const Tensor whole = file->values(name);
    const std::int64_t rows = whole.size(0);
    const std::int64_t width = whole.size(1);
    VERIFY_CLOSE(WeightFile::open(written(CodedBytes()))->values(name), whole, 0);

    const Tensor bytes = ops::buffer(file->compactBytes(name), {});
    file->copyCompact(name, bytes);
    const auto backend = sim::openBackend();
    for (const Device device : {Device(), backend->compute().device}) {
      const StoredTensor stored = file->storedIn(name, ops::transfer(bytes, device, DType::UInt8));
      const auto onHost = [&](const Tensor& x) {
        return ops::reshape(ops::toHost(x), {-1, width});
      };
      VERIFY_CLOSE(onHost(ops::decode(stored, DType::Float32)), whole, 0);
      VERIFY_CLOSE(onHost(ops::decode(stored, DType::BFloat16)),
                   onHost(ops::convert(whole, DType::BFloat16)), 0);
      const Tensor ids = ops::transfer(countingFrom(1, rows - 1), device, DType::Int64);
      const Tensor later = ops::slice(whole, 0, 1, rows - 1);
      VERIFY_CLOSE(onHost(ops::decodeRows(stored, width, ids, DType::Float32)), later, 0);
      VERIFY_CLOSE(onHost(ops::decode(stored.slice(width, (rows - 1) * width), DType::Float32)),
                   later, 0);
    }
  }

  void someRowsAreAWeightOfTheirOwn_data() { addLayers(); }
  void someRowsAreAWeightOfTheirOwn() {
    QFETCH(const QByteArray, weight);
    TensorFileHeader header = readTensorFileHeader(codedFile());
    const TensorEntry whole = header.tensors.at(weight.toStdString());
    const std::int64_t rows = whole.shape.front();
    header.tensors["most"] = rowsOf(whole, 1, rows - 2);
    header.tensors["late"] = rowsOf(header.tensors["most"], rows - 5, 2);
    const WeightFile file(std::make_shared<const TensorFileHeader>(header));
    const Tensor values = file.values(weight.toStdString());
    VERIFY_CLOSE(file.values("most"), ops::slice(values, 0, 1, rows - 2), 0);
    const Tensor late = ops::slice(values, 0, rows - 4, 2);
    VERIFY_CLOSE(file.values("late"), late, 0);
    VERIFY_CLOSE(
        ops::decodeRows(file.stored("late"), late.size(1), countingFrom(0, 2), DType::Float32),
        late, 0);
    if (!whole.coding) return;
    // It has only the scales that it needs, which for tiled ones is a band of rows.
    const TensorEntry& part = header.tensors["late"];
    for (const Coding::Role role : {Coding::RowScales, Coding::BlockScales}) {
      if (whole.coding->type->hasTiledScales && rows <= Coding::tileRows) continue;
      QCOMPARE_LE(2 * part.coding->sides.at(role).bytes, whole.coding->sides.at(role).bytes + 4);
    }
  }

  // Large enough for several stretches, whose ends fall inside the parts.
  void aProductNeedsNoWholeWeight() {
    const auto file = WeightFile::open(codedFile());
    const auto seeded = [](const char* name, const Shape& shape) {
      return ops::fromValues(seededValues(name, shape[0] * shape[1]), shape);
    };
    StoredTensor tall = file->stored("convrot_256.weight");
    Coding coding = *tall.coding;
    coding.sides[Coding::RowScales].bytes *= 200;
    tall.coding = std::make_shared<const Coding>(coding);
    tall.data = ops::repeat(tall.data, 0, 200);
    tall.sides[Coding::RowScales] = ops::reshape(seeded("scales", {1200, 1}), {-1});
    tall.scale = 0.01F;
    const std::array parts{tall, file->stored("w4a8.weight"),
                           StoredTensor{ops::convert(seeded("b", {1100, 512}), DType::BFloat16)}};
    const Tensor x = ops::reshape(seeded("x", {6, 512}), {2, 3, 512});
    const Tensor bias = ops::reshape(seeded("bias", {2306, 1}), {-1});
    const Tensor residual = ops::reshape(seeded("residual", {6, 2306}), {2, 3, -1});
    WeightLayout layout{{2306, 512}, WeightForm::Linear};
    const Tensor expected = ops::linear(x, ops::prepareWeight(parts, layout), bias, residual);
    VERIFY_CLOSE(ops::linearFromStored(x, parts, bias, residual), expected, 1e-5);
    layout.packing = ops::packingFor(layout, x);
    VERIFY_CLOSE(ops::linear(x, ops::prepareWeight(parts, layout), bias, residual), expected, 1e-5);
  }

  void scalesMayLieInAnotherShard() {
    CodedBytes weights;
    CodedBytes others;
    Json places;
    for (const Json all = weights.header; const auto& [name, entry] : all.items()) {
      if (name == "__metadata__") continue;
      (name.ends_with(".weight") ? others : weights).header.erase(name);
      places[name] = name.ends_with(".weight") ? "a.safetensors" : "b.safetensors";
    }
    writeFileAtomically(scratch_ / "a.safetensors", weights.bytes());
    writeFileAtomically(scratch_ / "b.safetensors", others.bytes());
    const Path index = scratch_ / "model.safetensors.index.json";
    writeFileAtomically(index, Json{{"weight_map", places}}.dump());
    const auto whole = WeightFile::open(codedFile());
    const auto sharded = WeightFile::open(index);
    QCOMPARE(sharded->header().tensors.size(), whole->header().tensors.size());
    for (const char* name : {"convrot_64.weight", "nvfp4.weight", "nf4_nested.weight"})
      VERIFY_CLOSE(sharded->values(name), whole->values(name), 0);
  }

  void theHeaderMayDescribeALayerUnderEitherName() {
    const Tensor expected = WeightFile::open(codedFile())->values("convrot_64.weight");
    const Json settings{{"convrot", true}, {"convrot_groupsize", 64U}};
    for (const char* layer : {"convrot_64", "model.diffusion_model.convrot_64"}) {
      CodedBytes file;
      file.header.erase("convrot_64.comfy_quant");
      file.describe(layer, {{"format", "int8_tensorwise"}, {"params", settings}});
      VERIFY_CLOSE(WeightFile::open(written(file))->values("convrot_64.weight"), expected, 0);
    }
  }

  void aFileOfHeadersOnlyHasTheSameShapes() {
    CodedBytes blank;
    blank.data.assign(blank.data.size(), '\0');
    // Only their descriptions tell that these have groups of another size than is usual.
    for (const Json all = blank.header; const auto& [name, entry] : all.items()) {
      if (name.starts_with("w4a8_")) blank.header.erase(name);
    }
    const TensorFileHeader whole = readTensorFileHeader(codedFile());
    const TensorFileHeader header = readTensorFileHeader(written(blank));
    for (const char* layer :
         {"int8", "convrot_256", "w4a4", "w4a8", "w6a8", "fp8", "mxfp8", "nvfp4"}) {
      const std::string name = formatted("{}.weight", layer);
      QCOMPARE(header.tensors.at(name).dtype, whole.tensors.at(name).dtype);
      QCOMPARE(header.tensors.at(name).shape, whole.tensors.at(name).shape);
    }
  }

  void damageIsNamed() {
    const auto check = [&](const char* layer, const char* saying,
                           const std::function<void(CodedBytes&)>& damage) {
      CodedBytes file;
      damage(file);
      const std::string error = errorOf([&] { readTensorFileHeader(written(file)); });
      VERIFY_CONTAINS(error, "edited.safetensors is damaged");
      VERIFY_CONTAINS(error, inQuotes(layer));
      VERIFY_CONTAINS(error, saying);
    };
    const auto without = [](const char* name) {
      return [=](CodedBytes& file) { file.header.erase(name); };
    };
    const auto with = [](const char* name, const char* other) {
      return [=](CodedBytes& file) { file.header[name] = file.header.at(other); };
    };
    const auto holding = [](const char* name, const std::string& bytes) {
      return [=](CodedBytes& file) { file.overwrite(name, bytes); };
    };
    const auto rotatedBy = [](const Json& size) {
      return [=](CodedBytes& file) {
        file.describe(
            "convrot_64",
            {{"format", "int8_tensorwise"}, {"convrot", true}, {"convrot_groupsize", size}});
      };
    };
    check("int8", "no `weight_scale`", without("int8.weight_scale"));
    check("w4a8", "no `weight_s_channel`", without("w4a8.weight_s_channel"));
    check("w3a8", "no `weight_codebook`", without("w3a8.weight_codebook"));
    check("nvfp4", "no `weight_scale_2`", without("nvfp4.weight_scale_2"));
    check("nf4_nested", "no `weight.nested_quant_map`",
          without("nf4_nested.weight.nested_quant_map"));
    check("convrot_64", "for its 6 rows", with("convrot_64.weight_scale", "nf4.weight.absmax"));
    check("nvfp4", "needs 2048 numbers", with("nvfp4.weight_scale", "nvfp4_padded.weight_scale"));
    check("mxfp8", "of the type", with("mxfp8.weight_scale", "nvfp4.weight_scale"));
    check("w4a8", "in groups of 16", with("w4a8.weight_s_rel", "w4a8_fine.weight_s_rel"));
    check("w4a8", "needs 16 numbers", with("w4a8.weight_codebook", "w3a8.weight_codebook"));
    check("nf4", "codes for the shape", with("nf4.weight", "fp4.weight"));
    check("int8", "described as int8", with("int8.weight", "fp8.weight"));
    check("int8", "not one finite number", holding("int8.weight_scale", "\xff\xff\xff\x7f"));
    check("int8", "not a description", holding("int8.comfy_quant", "{"));
    check("int8", "not a description", holding("int8.comfy_quant", std::string(99, '\0')));
    check("int8", "no `format`", holding("int8.comfy_quant", "{\"format\": 1}"));
    check("convrot_64", "groups of 32", rotatedBy(32U));
    check("convrot_64", "groups of 256", rotatedBy(256U));
    check("convrot_64", "not a size", rotatedBy(-64));
  }

  void otherSchemesAreNamed() {
    const auto typeOf = [&](const CodedBytes& file) {
      return unreadableTypeOf(readTensorFileHeader(written(file)));
    };
    CodedBytes file;
    file.describe("w4a4", {{"format", "svdquant_w4a4"}});
    // Its codes could be in either order, now that the header lists the layers and not this one.
    QCOMPARE(typeOf(file), "nvfp4 that the file does not describe");
    file.header.erase("nvfp4_model_opt.weight");
    VERIFY_CONTAINS(typeOf(file), "svdquant_w4a4");
    file = {};
    file.header["w4a8.weight_correction"] = file.header.at("w4a8.weight_s_rel");
    QCOMPARE(typeOf(file), "W4A8 with corrections");
  }

  void anyTensorInAnothersPlaceIsRefusedOrRead() {
    const CodedBytes sound;
    std::vector<std::string> names;
    for (const auto& [name, entry] : sound.header.items()) {
      if (name != "__metadata__") names.push_back(name);
    }
    int refused = 0;
    for (std::size_t i = 0; i < 4 * names.size(); ++i) {
      const std::string& name = names[i / 4];
      const std::string layer = name.substr(0, name.find('.') + 1);
      CodedBytes file = sound;
      for (const std::string& other : names) {
        if (!other.starts_with(layer)) file.header.erase(other);
      }
      file.header[name] = sound.header.at(names[i * 37 % names.size()]);
      std::istringstream stream(file.bytes());
      readAnyHeader(stream.str());
      refused += errorOf([&] { readTensorFileHeader(stream, "mixed"); }) != "(no error)" ? 1 : 0;
    }
    QCOMPARE_GT(refused, std::ssize(names));
  }
};

const Suite<CodedWeightsTest> codedWeightsSuite;

}  // namespace gesso::test

#include "coded_weights_test.moc"
