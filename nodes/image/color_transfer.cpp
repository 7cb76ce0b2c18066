#include <array>
#include <cmath>
#include <numeric>

#include "engine/imaging/linear_light.h"
#include "engine/ops/host_loops.h"
#include "nodes/common_inputs/dependent_input.h"
#include "nodes/image/batches.h"
#include "nodes/image/image_nodes.h"

namespace gesso::nodes {
namespace {

constexpr Input<Image> target{.name = "image_target", .tooltip = "The pictures to recolour."};
constexpr Input<Image> reference{.name = "image_ref",
                                 .tooltip = "Those that have the wanted colours."};
constexpr Input<Choice> method{
    .name = "method",
    .tooltip =
        "What to match: each Lab channel's mean and spread, those and how the channels go "
        "together, or each colour's whole histogram.",
    .among = "reinhard_lab|mkl_lab|histogram"};
constexpr Input<Choice> scope{
    .name = "source_stats",
    .tooltip = "A change for each picture, one from the whole batch, or one from a chosen picture.",
    .among = "per_frame|uniform|target_frame"};
constexpr Input<int> chosenFrame{.name = "source_stats.target_index",
                                 .tooltip = "The picture that decides the change, from 0.",
                                 .initial = 0,
                                 .range = {0, 10000}};
constexpr Input<double> strength{.name = "strength",
                                 .tooltip = "0 changes nothing, and 1 matches fully.",
                                 .initial = 1,
                                 .range = {0, 10},
                                 .step = 0.01};
constexpr Output<Image> recoloured{.name = "image", .tooltip = "The recoloured pictures."};

using Colour = std::array<double, 3>;
using Matrix = std::array<Colour, 3>;
// Rewrites packed RGB pixels.
using Recolouring = std::function<void(ops::Values from, ops::Results to)>;

Colour product(const Matrix& m, const Colour& v) {
  Colour result{};
  for (int i = 0; i < 3; ++i) result[i] = std::inner_product(v.begin(), v.end(), m[i].begin(), 0.0);
  return result;
}

Matrix transposed(const Matrix& m) {
  return {{{m[0][0], m[1][0], m[2][0]}, {m[0][1], m[1][1], m[2][1]}, {m[0][2], m[1][2], m[2][2]}}};
}

Matrix product(const Matrix& a, const Matrix& b) {
  const Matrix columns = transposed(b);
  return {product(columns, a[0]), product(columns, a[1]), product(columns, a[2])};
}

constexpr Matrix identity{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

// A symmetric matrix with `change` made to each eigenvalue. Jacobi's rotations find them.
Matrix withEigenvalues(Matrix m, double (*change)(double)) {
  Matrix vectors = identity;
  constexpr int sweeps = 10;
  for (int turn = 0; turn < 3 * sweeps; ++turn) {
    const int p = turn % 3;
    const int q = (turn + 1) % 3;
    if (m[p][q] == 0) continue;
    const double angle = std::atan(2 * m[p][q] / (m[q][q] - m[p][p])) / 2;
    Matrix rotation = identity;
    rotation[p][p] = rotation[q][q] = std::cos(angle);
    rotation[p][q] = std::sin(angle);
    rotation[q][p] = -rotation[p][q];
    m = product(transposed(rotation), product(m, rotation));
    vectors = product(vectors, rotation);
  }
  Matrix values{};
  for (int i = 0; i < 3; ++i) values[i][i] = change(m[i][i]);
  return product(vectors, product(values, transposed(vectors)));
}

// CIE L*a*b* under D65, with kornia's constants.
constexpr Colour white{0.95047, 1, 1.08883};

Colour labOf(const float* rgb) {
  constexpr Matrix toXyz{{{0.412453, 0.357580, 0.180423},
                          {0.212671, 0.715160, 0.072169},
                          {0.019334, 0.119193, 0.950227}}};
  Colour f = product(
      toXyz, Colour{linearFromSrgb(rgb[0]), linearFromSrgb(rgb[1]), linearFromSrgb(rgb[2])});
  for (int i = 0; i < 3; ++i) {
    const double share = f[i] / white[i];
    f[i] = share > 0.008856 ? std::cbrt(share) : 7.787 * share + 4.0 / 29;
  }
  return {116 * f[1] - 16, 500 * (f[0] - f[1]), 200 * (f[1] - f[2])};
}

void putLab(const Colour& lab, float* rgb) {
  constexpr Matrix fromXyz{{{3.2404813432, -1.5371515163, -0.4985363262},
                            {-0.96925495, 1.8759900015, 0.0415559266},
                            {0.0556466391, -0.2040413384, 1.0573110696}}};
  const double y = (lab[0] + 16) / 116;
  Colour f{y + lab[1] / 500, y, std::max(y - lab[2] / 200, 0.0)};
  for (int i = 0; i < 3; ++i)
    f[i] = white[i] * (f[i] > 0.2068966 ? f[i] * f[i] * f[i] : (f[i] - 4.0 / 29) / 7.787);
  const Colour light = product(fromXyz, f);
  for (int i = 0; i < 3; ++i) rgb[i] = withinUnit(srgbFromLinear(static_cast<float>(light[i])));
}

struct Moments {
  explicit Moments(ops::Values pixels) {
    const double count = static_cast<double>(pixels.size()) / 3;
    for (std::size_t at = 0; at < pixels.size(); at += 3) {
      const Colour lab = labOf(&pixels[at]);
      for (int i = 0; i < 3; ++i) {
        mean[i] += lab[i] / count;
        for (int j = 0; j < 3; ++j) covariance[i][j] += lab[i] * lab[j] / count;
      }
    }
    for (int i = 0; i < 9; ++i) covariance[i / 3][i % 3] -= mean[i / 3] * mean[i % 3];
  }

  Colour mean{};
  Matrix covariance{};
};

// Never 0, so that a flat picture can be divided by it.
double deviationOf(double variance) { return std::sqrt(std::max(variance, 1e-12)); }

// Reinhard et al., 2001 scale each channel alone. Pitié and Kokaram, 2007 match the covariance with
// the least change.
Recolouring matchingMoments(const Moments& from, const Moments& to, bool isChannelwise,
                            double share) {
  Matrix map{};
  if (isChannelwise) {
    for (int i = 0; i < 3; ++i)
      map[i][i] = deviationOf(to.covariance[i][i]) / deviationOf(from.covariance[i][i]);
  } else {
    const Matrix root = withEigenvalues(from.covariance, deviationOf);
    const Matrix inverse =
        withEigenvalues(from.covariance, [](double v) { return 1 / deviationOf(v); });
    const Matrix middle = withEigenvalues(product(root, product(to.covariance, root)),
                                          [](double v) { return std::sqrt(std::max(v, 0.0)); });
    map = product(inverse, product(middle, inverse));
  }
  return [=](ops::Values pixels, ops::Results out) {
    for (std::size_t at = 0; at < pixels.size(); at += 3) {
      Colour lab = labOf(&pixels[at]);
      const Colour moved =
          product(map, Colour{lab[0] - from.mean[0], lab[1] - from.mean[1], lab[2] - from.mean[2]});
      for (int i = 0; i < 3; ++i) lab[i] += share * (moved[i] + to.mean[i] - lab[i]);
      putLab(lab, &out[at]);
    }
  };
}

// For each channel, the share of the pixels that are at each level or below it.
using Shares = std::array<std::array<double, 256>, 3>;

Shares sharesOf(ops::Values pixels) {
  Shares shares{};
  for (std::size_t at = 0; at < pixels.size(); ++at) ++shares[at % 3][ops::levelOf(pixels[at])];
  for (auto& channel : shares) {
    std::partial_sum(channel.begin(), channel.end(), channel.begin());
    for (const double all = channel.back(); double& count : channel) count /= all;
  }
  return shares;
}

Recolouring matchingHistograms(const Shares& from, const Shares& to, double share) {
  std::array<std::array<float, 256>, 3> table{};
  for (int c = 0; c < 3; ++c) {
    std::ranges::transform(from[c], table[c].begin(), [&](double below) {
      return static_cast<float>(std::ranges::lower_bound(to[c], below) - to[c].begin()) / 255;
    });
  }
  return [=](ops::Values pixels, ops::Results out) {
    for (std::size_t at = 0; at < pixels.size(); ++at) {
      const float matched = table[at % 3][ops::levelOf(pixels[at])];
      out[at] = withinUnit(std::lerp(pixels[at], matched, static_cast<float>(share)));
    }
  };
}

Recolouring recolouringOf(const NodeCall& call, ops::Values from, ops::Values to) {
  if (call.get(method) == "histogram")
    return matchingHistograms(sharesOf(from), sharesOf(to), call.get(strength));
  return matchingMoments(Moments(from), Moments(to), call.get(method) == "reinhard_lab",
                         call.get(strength));
}

void execute(RunContext& run, NodeCall& call) {
  const Image& given = call.get(target);
  if (call.get(strength) == 0) return call.set(recoloured, {given.pixels});
  const Tensor pixels = withChannels(given.pixels, 3);
  const Tensor wanted = withChannels(call.get(reference).pixels, 3);
  const auto pictureOf = [](const Tensor& batch, auto values, std::int64_t index) {
    const std::size_t length = values.size() / batch.size(0);
    return values.subspan(std::min(index, batch.size(0) - 1) * length, length);
  };
  const auto fill = [&](ops::Results out, const std::vector<ops::Values>& in) {
    Recolouring forAll;
    if (call.get(scope) == "uniform") forAll = recolouringOf(call, in[0], in[1]);
    if (call.get(scope) == "target_frame")
      forAll = recolouringOf(call, pictureOf(pixels, in[0], call.get(chosenFrame)), in[1]);
    for (std::int64_t i = 0; i < pixels.size(0); ++i) {
      run.throwIfCancelled();
      const ops::Values one = pictureOf(pixels, in[0], i);
      const Recolouring recolour =
          forAll ? forAll : recolouringOf(call, one, pictureOf(wanted, in[1], i));
      recolour(one, pictureOf(pixels, out, i));
    }
  };
  const Tensor colours = ops::computed(pixels.shape(), {pixels, wanted}, fill);
  call.set(recoloured,
           {given.pixels.size(3) == 4 ? ops::concat(colours, ops::slice(given.pixels, 3, 3, 1), 3)
                                      : colours});
}

}  // namespace

NodeType colorTransfer() {
  return {{.id = "ColorTransfer",
           .title = "Transfer Color",
           .summary = "Gives pictures the colours of others.",
           .inputs = {target, reference, method, scope, shownFor("target_frame", chosenFrame),
                      strength},
           .outputs = {recoloured}},
          execute};
}

}  // namespace gesso::nodes
