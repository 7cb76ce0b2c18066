#include <cmath>

#include "engine/ops/attention.h"
#include "engine/ops/native.h"
#include "engine/ops/noise.h"
#include "engine/ops/normalization.h"
#include "engine/ops/weighted.h"
#include "tests/engine/comparison.h"

namespace gesso::test {
namespace {

// In fp64 every operator takes LibTorch's plain path, which is the reference for our fused ones.
Tensor wide(const Tensor& x) { return ops::convert(x, DType::Float64); }

Tensor packed(const Tensor& weight, const Tensor& x, ops::ConvolutionGeometry geometry = {}) {
  WeightLayout layout{weight.shape(),
                      weight.shape().size() == 2 ? WeightForm::Linear : WeightForm::Convolution};
  layout.packing = ops::packingFor(layout, x, geometry);
  if (!layout.packing) throw runFailed("The weight was not packed.");
  return ops::prepareWeight(weight, layout);
}

constexpr double tolerance = 1e-5;

}  // namespace

class OpsTest : public QObject {
  Q_OBJECT
  NoiseGenerator random_{1, {}};

 private slots:
  void attentionMatchesThePlainForm() {
    // Sizes on both sides of every tile and block.
    for (const auto& [queries, keys, heads, depth] : {std::array{1, 1, 1, 1},
                                                      {63, 47, 2, 5},
                                                      {64, 48, 3, 40},
                                                      {65, 49, 1, 64},
                                                      {200, 77, 8, 11},
                                                      {17, 301, 1, 512}}) {
      const std::int64_t width = heads * depth;
      const Tensor query = ops::slice(random_.normal({2, queries, 2 * width}) * 3, 2, width, width);
      const Tensor both = random_.normal({2, keys, 2 * width});
      const Tensor key = ops::slice(both, 2, 0, width);
      const Tensor value = ops::slice(both, 2, width, width);
      VERIFY_CLOSE(ops::attention(query, key, value, heads),
                   ops::attention(wide(query), wide(key), wide(value), heads), tolerance);
    }
  }

  void attentionTakesScoresFarPastTheRangeOfExp() {
    const Tensor x = random_.normal({1, 100, 16}) * 30;
    VERIFY_CLOSE(ops::attention(x, x, x, 1), ops::attention(wide(x), wide(x), wide(x), 1),
                 tolerance);
  }

  void groupNormMatchesThePlainForm() {
    for (const auto& [side, channels, groups] :
         {std::array{1, 8, 2}, {9, 24, 8}, {23, 35, 5}, {16, 320, 32}}) {
      // A mean far from zero ruins a variance taken from raw sums in fp32.
      const Tensor x = random_.normal({2, side, side, channels}) + 20.0;
      const Tensor weight = random_.normal({channels});
      const Tensor bias = random_.normal({channels});
      for (const Activation activation : {Activation::None, Activation::Silu, Activation::Gelu}) {
        const ops::GroupNormOptions options{groups, 1e-5, activation};
        for (const std::int64_t rows : {1, 2}) {
          const Tensor shift = random_.normal({rows, channels});
          VERIFY_CLOSE(ops::groupNorm(x, weight, bias, options, shift),
                       ops::groupNorm(wide(x), wide(weight), wide(bias), options, wide(shift)),
                       tolerance);
        }
      }
    }
  }

  void gegluMatchesThePlainForm() {
    for (const std::int64_t width : {1, 15, 16, 1283}) {
      for (const double spread : {1.0, 1000.0}) {
        const Tensor x = random_.normal({3, 7, 2 * width}) * spread;
        VERIFY_CLOSE(ops::geglu(x), ops::geglu(wide(x)), tolerance);
      }
    }
  }

  // A dimension of 1 leaves a tensor's memory format ambiguous.
  void packedWeightsMatchThePlainForm_data() {
    QTest::addColumn<Shape>("map");
    for (const Shape& map : {Shape{2, 9, 7}, {1, 1, 1}, {2, 1, 1}, {1, 1, 5}, {1, 5, 1}}) {
      QTest::newRow(formatShape(map).c_str()) << map;
    }
  }

  void packedWeightsMatchThePlainForm() {
    QFETCH(const Shape, map);
    const Tensor x = random_.normal({map[0], map[1], map[2], 20});
    const Tensor bias = random_.normal({33});
    const Tensor matrix = random_.normal({33, 20});
    const Tensor kernel = random_.normal({33, 20, 3, 3});
    const Tensor residual = random_.normal({map[0], map[1], map[2], 33});
    const Tensor residualBefore = residual * 1.0;
    VERIFY_CLOSE(ops::linear(x, packed(matrix, x), bias, residual),
                 ops::linear(wide(x), wide(matrix), wide(bias), wide(residual)), tolerance);
    VERIFY_CLOSE(ops::convolution(x, packed(kernel, x), bias, {}, residual),
                 ops::convolution(wide(x), wide(kernel), wide(bias), {}, wide(residual)),
                 tolerance);
    VERIFY_CLOSE(ops::convolution(x, packed(kernel, x, {2, 1}), bias, {2, 1}),
                 ops::convolution(wide(x), wide(kernel), wide(bias), {2, 1}), tolerance);
    VERIFY_CLOSE(residual, residualBefore, 0);
  }

  void fusedFormsNeverHideANaN() {
    std::vector<float> values = ops::toFloats(random_.normal({64}));
    values[63] = NAN;
    const Tensor bad = ops::fromValues(values, {1, 4, 16});
    const Tensor good = random_.normal({1, 4, 16});
    const Tensor ones = ops::zeros({16}) + 1.0;
    QVERIFY(!ops::allFinite(ops::geglu(bad)));
    QVERIFY(!ops::allFinite(ops::attention(good, bad, good, 2)));
    QVERIFY(!ops::allFinite(
        ops::groupNorm(ops::reshape(bad, {1, 2, 2, 16}), ones, ones, {4, 1e-5, Activation::Silu})));
  }

  void anInputThatNeedsAGradientGetsOne() {
    const Tensor ones = ops::zeros({16}) + 1.0;
    const Tensor kernel = random_.normal({16, 16, 3, 3});
    const Tensor start = random_.normal({1, 3, 3, 16});
    const auto gradient = [&](DType dtype) {
      const auto as = [&](const Tensor& x) { return ops::convert(x, dtype); };
      const at::Tensor leaf = unwrap(as(start)).clone().requires_grad_();
      Tensor x = ops::groupNorm(wrap(leaf), as(ones), as(ones), {4, 1e-5, Activation::Silu});
      x = ops::reshape(ops::convolution(x, as(kernel), as(ones), {}, x), {1, 9, 16}) * 0.1;
      unwrap(ops::geglu(ops::attention(x, x, x, 2))).sum().backward();
      return wrap(leaf.grad());
    };
    VERIFY_CLOSE(gradient(DType::Float32), gradient(DType::Float64), 1e-4);
  }

  void bytesAreTruncatedAsInComfyUi() {
    const std::vector<float> values{-1, 0, 0.999F, 0.5F, 1, 2};
    QVERIFY(ops::toBytes(ops::fromValues(values, {6})) ==
            (std::vector<std::uint8_t>{0, 0, 254, 127, 255, 255}));
  }
};

const Suite<OpsTest> suite;

}  // namespace gesso::test

#include "ops_test.moc"
