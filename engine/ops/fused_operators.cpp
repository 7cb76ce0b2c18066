#include "engine/ops/fused_operators.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/empty.h>

#include <bit>

#include "engine/formats/tensors/coding.h"
#include "engine/ops/coded_matrices.h"
#include "engine/ops/fused/launch.h"
#include "engine/ops/fused_checks.h"
#include "engine/ops/product_work.h"

namespace gesso::fused {
namespace {

template <typename... Tensors>
bool canFuse(Operator which, const Tensor& x, const Tensors&... others) {
  const auto suits = [&](const Tensor& input) {
    return !input.defined() || (input.dtype() == x.dtype() && input.device() == x.device() &&
                                !isTracked(input) && !input.native()->tensor.requires_grad());
  };
  return x.bytes() > 0 && suits(x) && (suits(others) && ...) &&
         isTrusted(which, x.device(), x.dtype());
}

// One operator's tensors as its kernels take them. In a dry run the addresses are null.
class Call {
 public:
  explicit Call(const Tensor& like) : like_(like) {}

  template <typename T = void>
  T* packed(const Tensor& x) {
    return static_cast<T*>(hold(unwrap(x).contiguous()));
  }

  // All but the first and the last dimension count as rows.
  Rows rows(const Tensor& x) {
    const at::Tensor all = byRow(unwrap(x));
    return {hold(all), all.size(1), all.stride(0), all.stride(1)};
  }

  // [1 or batch, …, columns], each row of which serves `each` of another's.
  Rows repeated(const Tensor& x, Index each) {
    if (!x.defined()) return {};
    const at::Tensor all = byRow(unwrap(x));
    return {hold(all), each, all.size(0) > 1 ? all.stride(0) : 0, 0};
  }

  void* output(const Shape& shape) {
    result_ = at::empty(shape, unwrap(like_).options());
    return hold(result_);
  }

  // It is asked for in pieces, each of which gets a tensor so as to be aligned.
  float* scratch(Index count) {
    return static_cast<float*>(hold(at::empty({count}, unwrap(like_).options().dtype(at::kFloat))));
  }

  template <typename Kernel>
  void launch(const Kernel& kernel) const {
    if (!unwrap(like_).is_meta()) fused::launch(like_.device(), {kernel, like_.dtype(), memory_});
  }

  Tensor result() const { return wrap(result_); }

 private:
  static at::Tensor byRow(const at::Tensor& x) {
    const at::Tensor all = x.reshape({x.dim() > 1 ? x.size(0) : 1, -1, x.size(-1)});
    return all.stride(2) == 1 ? all : all.contiguous();
  }

  void* hold(const at::Tensor& tensor) {
    held_.push_back(tensor);
    if (tensor.is_meta()) return nullptr;
    memory_.push_back(
        {tensor.data_ptr(),
         at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.itemsize())});
    return tensor.data_ptr();
  }

  const Tensor& like_;
  at::Tensor result_;
  std::vector<at::Tensor> held_;
  std::vector<Launch::Memory> memory_;
};

Index rowsOf(const Tensor& x) {
  return static_cast<Index>(x.bytes() / elementBytes(x.dtype())) / x.size(-1);
}

// Whether it has one row of `x`'s for the whole batch, or one for each of it.
bool isByBatch(const Tensor& vectors, const Tensor& x) {
  return vectors.size(-1) == x.size(-1) && rowsOf(vectors) == vectors.size(0) &&
         (vectors.size(0) == 1 || vectors.size(0) == x.size(0));
}

bool suitsExpandCodes(const StoredTensor& stored) {
  const Coding& coding = *stored.coding;
  const auto isPowerOfTwo = [](Index size) { return std::has_single_bit<std::uint64_t>(size); };
  constexpr Index run = ExpandCodes::runLength;
  return coding.columns % run == 0 &&
         (coding.rotation == 1 ||
          (coding.rotation >= run && coding.rotation <= ExpandCodes::spanLength)) &&
         (!coding.has(Coding::BlockScales) ||
          (coding.block >= run && isPowerOfTwo(coding.block))) &&
         (!coding.has(Coding::NestedScales) || isPowerOfTwo(coding.nestedBlock)) &&
         (!coding.has(Coding::Levels) || stored.sides[Coding::Levels].dtype() == DType::Float32);
}

// All but the place for its values.
ExpandCodes codesOf(Call& call, const StoredTensor& stored) {
  const Coding& coding = *stored.coding;
  const auto side = [&](Coding::Role role) -> SideNumbers {
    if (!coding.has(role)) return {};
    const Tensor& numbers = stored.sides[role];
    return {call.packed(numbers), numbers.dtype(), coding.sides.at(role).first};
  };
  const Index spans = (coding.columns + ExpandCodes::spanLength - 1) / ExpandCodes::spanLength;
  return ExpandCodes{.items = stored.elements() / coding.columns * spans,
                     .x = call.packed<std::uint8_t>(stored.data),
                     .code = coding.type->code,
                     .bits = coding.type->bits,
                     .isHighNibbleFirst = coding.type->isHighNibbleFirst,
                     .columns = coding.columns,
                     .firstRow = coding.firstRow,
                     .blockBits = std::countr_zero<std::uint64_t>(coding.block),
                     .nestedBits = std::countr_zero<std::uint64_t>(coding.nestedBlock),
                     .tilesAcross = coding.type->hasTiledScales ? coding.tilesAcross() : 0,
                     .rotation = static_cast<int>(coding.rotation),
                     .scale = ops::commonScaleOf(stored),
                     .nestedOffset = coding.nestedOffset,
                     .rowScales = side(Coding::RowScales),
                     .blockScales = side(Coding::BlockScales),
                     .columnScales = side(Coding::ColumnScales),
                     .nestedLevels = side(Coding::NestedLevels),
                     .nestedScales = side(Coding::NestedScales),
                     .levels = static_cast<const float*>(side(Coding::Levels).data)};
}

bool expandCodesInto(const Tensor& place, const StoredTensor& stored) {
  if (!suitsExpandCodes(stored) || !canFuse(Operator::ExpandCodes, place)) return false;
  noteWork({.bytes = static_cast<double>(stored.data.bytes() + place.bytes()), .operations = 1});
  Call call(place);
  ExpandCodes kernel = codesOf(call, stored);
  kernel.y = call.packed(place);
  call.launch(kernel);
  return true;
}

bool suitsOneRowProduct(const StoredTensor& weight, Index columns) {
  if (weight.coding) return weight.coding->columns == columns && suitsExpandCodes(weight);
  const DType type = weight.data.dtype();
  return weight.quantisation == nullptr && weight.elements() % columns == 0 &&
         (type == DType::BFloat16 || type == DType::Float16 || type == DType::Float8E4M3 ||
          type == DType::Float8E5M2);
}

}  // namespace

Tensor groupNorm(const Tensor& x, const Tensor& weight, const Tensor& bias,
                 const ops::GroupNormOptions& options, const Tensor& shift) {
  if ((shift.defined() && !isByBatch(shift, x)) || bias.shape() != weight.shape() ||
      !canFuse(Operator::GroupNorm, x, weight, bias, shift))
    return {};
  const Index batch = x.size(0);
  const Index pixels = x.size(1) * x.size(2);
  const Index channels = x.size(3);
  // Short enough to occupy a GPU, and few enough that their sums are small beside the map.
  const Index stretchPixels = std::max<Index>(16, (pixels + 2047) / 2048);
  const Index stretches = (pixels + stretchPixels - 1) / stretchPixels;
  const bool silu = options.activation == Activation::Silu;
  Call call(x);
  const GroupNormArguments arguments{call.rows(x),
                                     call.repeated(shift, 1),
                                     call.packed(weight),
                                     call.packed(bias),
                                     call.output(x.shape()),
                                     channels,
                                     channels / options.groups,
                                     stretches,
                                     stretchPixels,
                                     static_cast<float>(options.epsilon),
                                     silu,
                                     call.scratch(batch * stretches * channels),
                                     call.scratch(batch * stretches * channels),
                                     call.scratch(batch * channels),
                                     call.scratch(batch * channels),
                                     call.scratch(batch * channels),
                                     call.scratch(batch * channels)};
  call.launch(SumStretches{arguments, batch * stretches * packsIn(channels)});
  call.launch(MeasureChannels{arguments, batch * channels});
  call.launch(FoldGroups{arguments, batch * options.groups});
  call.launch(ScaleChannels{arguments, batch * pixels * packsIn(channels)});
  return silu ? call.result() : ops::activate(call.result(), options.activation);
}

Tensor geglu(const Tensor& x) {
  if (x.size(-1) < 2 || !canFuse(Operator::Geglu, x)) return {};
  Shape shape = x.shape();
  const Index width = shape.back() /= 2;
  Call call(x);
  call.launch(Geglu{rowsOf(x) * packsIn(width), call.rows(x), call.output(shape), width});
  return call.result();
}

Tensor modulatedNorm(const Tensor& x, const Tensor& scale, const Tensor& shift, double epsilon) {
  if (!isByBatch(scale, x) || !isByBatch(shift, x) ||
      !canFuse(Operator::ModulatedNorm, x, scale, shift))
    return {};
  Call call(x);
  call.launch(ModulatedNorm{rowsOf(x), call.rows(x), call.repeated(scale, x.size(1)),
                            call.repeated(shift, x.size(1)), call.output(x.shape()), x.size(2),
                            static_cast<float>(epsilon)});
  return call.result();
}

Tensor rmsNorm(const Tensor& x, const Tensor& weight, double epsilon,
               const std::optional<ops::Rotation>& rotation) {
  const Index span = weight.size(0);
  const Index pairs = rotation ? rotation->cosines.size(2) : 0;
  const bool canTurn = rotation && (rotation->pairsNeighbours ? 2 : 1) * pairs % packSize == 0 &&
                       span % (2 * pairs) == 0 && rotation->cosines.size(0) == x.size(1);
  if ((rotation && !canTurn) || !canFuse(Operator::RotatedNorm, x, weight)) return {};
  const Index spans = x.size(2) / span;
  Call call(x);
  call.launch(RotatedNorm{rowsOf(x) * spans, call.rows(x), call.packed(weight),
                          rotation ? call.packed<float>(rotation->cosines) : nullptr,
                          rotation ? call.packed<float>(rotation->sines) : nullptr,
                          call.output(x.shape()), span, spans, pairs, static_cast<float>(epsilon),
                          !rotation || rotation->pairsNeighbours});
  return call.result();
}

bool decodeInto(const Tensor& place, const StoredTensor& stored) {
  if (place.device() != stored.data.device() || !unwrap(place).is_contiguous() ||
      unwrap(place).numel() != stored.elements())
    return false;
  if (stored.coding) return expandCodesInto(place, stored);
  const Quantisation* blocks = stored.quantisation;
  const DType type = stored.data.dtype();
  if ((blocks == nullptr && type != DType::Float8E4M3 && type != DType::Float8E5M2) ||
      !canFuse(Operator::Dequantise, place))
    return false;
  const Index count = stored.elements();
  noteWork({.bytes = static_cast<double>(stored.data.bytes() + place.bytes()), .operations = 1});
  Call call(place);
  if (blocks == nullptr) {
    call.launch(ScaleFloat8{packsIn(count), call.packed(stored.data), call.packed(place), count,
                            stored.scale, type == DType::Float8E5M2});
  } else {
    call.launch(Dequantise{
        packsIn(count), call.packed<std::uint8_t>(stored.data), call.packed(place), blocks->kind,
        std::countr_zero<std::uint64_t>(packsIn(blocks->blockElements)), blocks->blockBytes});
  }
  return true;
}

Tensor linearOfOneRow(const Tensor& x, const StoredTensor& weight) {
  const Index columns = x.size(-1);
  if (x.dtype() != DType::Float32 || rowsOf(x) != 1 || weight.data.device() != x.device() ||
      !suitsOneRowProduct(weight, columns) || !canFuse(Operator::OneRowProduct, x))
    return {};
  Shape shape = x.shape();
  const Index rows = shape.back() = weight.elements() / columns;
  noteProduct({.matrixFlops = 2 * static_cast<double>(weight.elements()),
               .bytes = static_cast<double>(weight.data.bytes())},
              DType::Float32);
  Call call(x);
  const float* input = call.packed<float>(x);
  auto* output = static_cast<float*>(call.output(shape));
  if (!weight.coding) {
    call.launch(MultiplyNumbers{rows, call.packed(weight.data), weight.data.dtype(), weight.scale,
                                columns, input, output});
    return call.result();
  }
  MultiplyCodes product{rows, codesOf(call, weight), input, output};
  if (weight.coding->rotation > 1 || weight.coding->has(Coding::ColumnScales)) {
    const RotateInput rotating{product.spansInRow(), product.matrix, input, call.scratch(columns)};
    call.launch(rotating);
    product.x = rotating.y;
  }
  call.launch(product);
  return call.result();
}

}  // namespace gesso::fused
