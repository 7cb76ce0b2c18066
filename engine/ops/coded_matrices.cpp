#include "engine/ops/coded_matrices.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/stack.h>

#include <cmath>
#include <numeric>

#include "engine/formats/tensors/coding.h"
#include "engine/ops/native.h"

namespace gesso::ops {
namespace {

using Code = CodedType::Code;

// A dry run has no index_select, and gather takes no fp8.
at::Tensor bytesAt(const at::Tensor& rows, const at::Tensor& indices) {
  return rows.gather(0, indices.reshape({-1, 1}).expand({-1, rows.size(1)}));
}

// Each byte's numbers of `bits`, side by side.
at::Tensor unpacked(const at::Tensor& bytes, int bits, bool isHighFirst = false) {
  std::vector<at::Tensor> fields;
  fields.reserve(8 / bits);
  for (int shift = 0; shift < 8; shift += bits)
    fields.push_back(bytes.bitwise_right_shift(isHighFirst ? 8 - bits - shift : shift));
  return at::stack(fields, 2).flatten(1).bitwise_and_((1 << bits) - 1);
}

// The regular Hadamard matrix of size 4 takes x to sum(x) − 2 · reversed(x), and the larger ones
// are its Kronecker powers. On integers that is exact.
at::Tensor rotated(at::Tensor integers, std::int64_t group) {
  const std::int64_t rows = integers.size(0);
  for (std::int64_t stride = 1; stride < group; stride *= 4) {
    const std::vector<at::Tensor> x = integers.view({-1, 4, stride}).unbind(1);
    const at::Tensor sum = x[0].add(x[1]).add_(x[2]).add_(x[3]);
    integers = at::stack({x[3], x[2], x[1], x[0]}, 1).mul_(-2).add_(sum.unsqueeze(1));
  }
  return integers.view({rows, -1});
}

// Some rows of a matrix. `numbers` are theirs among all that were quantised together.
class CodedRows {
 public:
  CodedRows(const StoredTensor& stored, at::Tensor codes, const at::Tensor& numbers)
      : stored_(stored),
        coding_(*stored.coding),
        type_(*coding_.type),
        codes_(std::move(codes)),
        rows_(numbers.view({-1, 1})) {}

  at::Tensor values() const {
    at::Tensor values = unscaled();
    at::Tensor factors;
    if (coding_.has(Coding::RowScales))
      factors = side(Coding::RowScales, rows_).mul_(commonScaleOf(stored_));
    const auto byRow = [&](const at::Tensor& x) {
      factors.defined() ? x.mul_(factors) : x.mul_(commonScaleOf(stored_));
    };
    if (coding_.has(Coding::BlockScales)) {
      const at::Tensor scales = blockScales();
      if (!type_.givesIntegers()) byRow(scales);
      values.view({scales.size(0), scales.size(1), -1}).mul_(scales.unsqueeze(2));
      if (type_.givesIntegers()) values.round_().clamp_(-127, 127);
    }
    values = rotated(values, coding_.rotation);
    if (type_.givesIntegers() || !coding_.has(Coding::BlockScales)) byRow(values);
    if (coding_.has(Coding::ColumnScales))
      values.mul_(unwrap(stored_.sides[Coding::ColumnScales]).to(at::kFloat));
    return values;
  }

 private:
  at::Tensor unscaled() const {
    if (type_.bits == 8) {
      const at::ScalarType type = type_.code == Code::Signed       ? at::kChar
                                  : type_.code == Code::Float8E4M3 ? at::kFloat8_e4m3fn
                                                                   : at::kFloat8_e5m2;
      return codes_.view(type).to(at::kFloat);
    }
    const int lowBits = type_.bits == 3 ? 2 : 4;
    const std::int64_t lowBytes = coding_.columns * lowBits / 8;
    const at::Tensor codes =
        unpacked(codes_.narrow(1, 0, lowBytes), lowBits, type_.isHighNibbleFirst);
    if (type_.bits > lowBits)
      codes.add_(unpacked(codes_.slice(1, lowBytes), type_.bits - lowBits), 1 << lowBits);
    if (coding_.has(Coding::Levels)) return side(Coding::Levels, codes.to(at::kLong));
    if (type_.code == Code::Signed) return codes.bitwise_xor_(8).to(at::kFloat).sub_(8);
    if (type_.code == Code::Grouped) return codes.to(at::kFloat).sub_(1 << (type_.bits - 1));
    // E2M1's bits, in their places in E4M3, give a 64th of its value.
    const at::Tensor wider = codes.bitwise_and(7).mul_(4).add_(codes.bitwise_and(8), 16);
    return wider.view(at::kFloat8_e4m3fn).to(at::kFloat).mul_(64);
  }

  // [rows, parts]: one for each equal part of a row, none of which crosses a block's end.
  at::Tensor blockScales() const {
    const std::int64_t part = std::gcd(coding_.columns, coding_.block);
    const at::Tensor parts = at::arange(coding_.columns / part, rows_.options());
    const auto over = [](const at::Tensor& x, std::int64_t divisor) {
      return x.div(divisor, "floor");
    };
    at::Tensor indices;
    if (type_.hasTiledScales) {
      const at::Tensor ofRow = over(rows_, 128)
                                   .mul_(512 * coding_.tilesAcross())
                                   .add_(rows_.bitwise_and(31), 16)
                                   .add_(over(rows_, 32).bitwise_and_(3), 4);
      indices = ofRow.add(parts.bitwise_and(3).add_(over(parts, 4), 512));
    } else {
      indices = over(rows_.mul(coding_.columns).add(parts, part), coding_.block);
    }
    at::Tensor scales = stored(Coding::BlockScales, indices);
    if (coding_.has(Coding::NestedScales)) {
      return side(Coding::NestedLevels, scales.to(at::kLong))
          .mul_(side(Coding::NestedScales, over(indices, coding_.nestedBlock)))
          .add_(coding_.nestedOffset);
    }
    if (scales.scalar_type() != at::kByte) return scales.to(at::kFloat);
    return scales.to(at::kInt).mul_(1 << 23).view(at::kFloat);
  }

  // In the shape of `indices`.
  at::Tensor stored(Coding::Role role, const at::Tensor& indices) const {
    const at::Tensor numbers = unwrap(stored_.sides[role]);
    const std::int64_t first = coding_.sides.at(role).first;
    return bytesAt(numbers.view({-1, 1}).view(at::kByte), first == 0 ? indices : indices.sub(first))
        .view(numbers.scalar_type())
        .view(indices.sizes());
  }
  at::Tensor side(Coding::Role role, const at::Tensor& indices) const {
    return stored(role, indices).to(at::kFloat);
  }

  const StoredTensor& stored_;
  const Coding& coding_;
  const CodedType& type_;
  at::Tensor codes_;
  at::Tensor rows_;
};

}  // namespace

float commonScaleOf(const StoredTensor& stored) {
  return stored.scale / std::sqrt(static_cast<float>(stored.coding->rotation));
}

void expandCodes(const Tensor& place, const StoredTensor& stored, const Tensor& ids) {
  const Coding& coding = *stored.coding;
  const at::Tensor codes = unwrap(stored.data).view({-1, coding.rowBytes()});
  const at::Tensor to = unwrap(place).view({-1, coding.columns});
  // A value may take an index of eight bytes on the way.
  const std::int64_t stretch =
      std::max<std::int64_t>(stretchElements(place.device()) / 4 / coding.columns, 1);
  for (std::int64_t start = 0; start < to.size(0); start += stretch) {
    const std::int64_t count = std::min(stretch, to.size(0) - start);
    const at::Tensor rows =
        ids.defined() ? unwrap(ids).reshape({-1}).narrow(0, start, count)
                      : at::arange(start, start + count, codes.options().dtype(at::kLong));
    const CodedRows some(stored,
                         ids.defined() ? bytesAt(codes, rows) : codes.narrow(0, start, count),
                         rows.add(coding.firstRow));
    to.narrow(0, start, count).copy_(some.values());
    if (!to.is_meta()) continue;
    // The other stretches take no more room. Each passes through fp32 about six times.
    noteWork({.bytes = 48 * static_cast<double>((to.size(0) - count) * coding.columns)});
    return;
  }
}

}  // namespace gesso::ops
