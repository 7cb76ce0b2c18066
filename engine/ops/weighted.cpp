#include "engine/ops/weighted.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/linear.h>

#include "engine/ops/native.h"

namespace gesso::ops {
namespace {

// LibTorch offers oneDNN's packed and fused operators only through its dispatcher.
class OneDnnOperator {
 public:
  OneDnnOperator(const char* name, const char* overload)
      : handle_(c10::Dispatcher::singleton().findSchema({name, overload})) {}

  bool exists() const { return handle_.has_value(); }

  at::Tensor operator()(torch::jit::Stack arguments) const {
    handle_.value().callBoxed(arguments);
    return arguments.front().toTensor();
  }

 private:
  std::optional<c10::OperatorHandle> handle_;
};

struct OneDnn {
  OneDnnOperator packLinear{"mkldnn::_reorder_linear_weight", ""};
  OneDnnOperator packConvolution{"mkldnn::_reorder_convolution_weight", ""};
  OneDnnOperator linear{"mkldnn::_linear_pointwise", ""};
  OneDnnOperator linearAdd{"mkldnn::_linear_pointwise", "binary"};
  OneDnnOperator convolution{"mkldnn::_convolution_pointwise", ""};
};

const OneDnn& oneDnn() {
  static const OneDnn operators;
  return operators;
}

c10::IValue both(std::int64_t size) { return Shape{size, size}; }
c10::IValue none() { return {}; }
c10::IValue noScalars() { return c10::List<std::optional<at::Scalar>>(); }

// Views between our [batch, height, width, channels] and LibTorch's channels-last tensors.
at::Tensor asNchw(const Tensor& x) { return unwrap(x).contiguous().permute({0, 3, 1, 2}); }
Tensor fromNchw(const at::Tensor& x) { return wrap(x.permute({0, 2, 3, 1}).contiguous()); }

at::Tensor packed(const at::Tensor& weight, WeightForm form) {
  // oneDNN picks a layout for the input that it is told to expect. These are typical of diffusion.
  constexpr std::int64_t typicalRows = 2048;
  constexpr std::int64_t typicalSide = 32;
  if (form == WeightForm::Linear) return oneDnn().packLinear({weight, typicalRows});
  return oneDnn().packConvolution(
      {weight, both(1), both(1), both(1), 1, Shape{2, weight.size(1), typicalSide, typicalSide}});
}

}  // namespace

Tensor prepareWeight(const Tensor& stored, WeightForm form, Device device, DType dtype) {
  Tensor moved = transfer(stored, device, form == WeightForm::Table ? stored.dtype() : dtype);
  if (form == WeightForm::Plain || form == WeightForm::Table) return moved;
  if (fusable(moved) && oneDnn().packLinear.exists()) return wrap(packed(unwrap(moved), form));
  if (form == WeightForm::Linear) return moved;
  return wrap(unwrap(moved).contiguous(at::MemoryFormat::ChannelsLast));
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& residual) {
  const at::Tensor& input = unwrap(x);
  const at::Tensor& matrix = unwrap(weight);
  if (input.is_meta()) {
    TORCH_CHECK(input.size(-1) == matrix.size(1), "linear: the input does not fit the weight");
    Shape shape = x.shape();
    shape.back() = matrix.size(0);
    return shapeOnly(shape, x);
  }
  if (matrix.is_mkldnn()) {
    if (residual.defined()) {
      return wrap(
          oneDnn().linearAdd({input, unwrap(residual), matrix, unwrapOptional(bias), "add"}));
    }
    return wrap(
        oneDnn().linear({input, matrix, unwrapOptional(bias), "none", noScalars(), none()}));
  }
  const at::Tensor result = at::linear(input, matrix, unwrapOptional(bias));
  return wrap(residual.defined() ? result.add_(unwrap(residual)) : result);
}

Tensor convolution(const Tensor& x, const Tensor& weight, const Tensor& bias,
                   ConvolutionGeometry geometry, const Tensor& residual) {
  const at::Tensor& kernel = unwrap(weight);
  const auto [stride, padding] = geometry;
  if (unwrap(x).is_meta()) {
    TORCH_CHECK(x.size(3) == kernel.size(1), "convolution: the input does not fit the weight");
    const auto side = [&](int dimension) {
      return (x.size(dimension) + 2 * geometry.padding - kernel.size(dimension + 1)) /
                 geometry.stride +
             1;
    };
    return shapeOnly({x.size(0), side(1), side(2), kernel.size(0)}, x);
  }
  // oneDNN's fused add is not used: in LibTorch 2.10 it throws on a map of one pixel.
  const at::Tensor result =
      kernel.is_mkldnn()
          ? oneDnn().convolution({asNchw(x), kernel, unwrapOptional(bias), both(padding),
                                  both(stride), both(1), 1, "none", noScalars(), none()})
          : at::conv2d(asNchw(x), kernel, unwrapOptional(bias), {stride, stride},
                       {padding, padding});
  return fromNchw(residual.defined() ? result.add_(asNchw(residual)) : result);
}

Tensor lookUp(const Tensor& table, const Tensor& ids, DType dtype) {
  Shape shape = ids.shape();
  shape.push_back(table.size(1));
  if (unwrap(table).is_meta()) return zeros(shape, dtype, table.device());
  return convert(wrap(unwrap(table).index_select(0, unwrap(ids).flatten()).view(shape)), dtype);
}

}  // namespace gesso::ops
