#include "engine/ops/weighted.h"

#include <ATen/ops/addmm.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/mm.h>
#include <c10/util/accumulate.h>
#include <c10/util/strides.h>

#include "engine/ops/gradients.h"
#include "engine/ops/native.h"
#include "engine/ops/onednn/onednn_products.h"
#include "engine/ops/product_work.h"

namespace gesso {
namespace {

std::int64_t columnsOf(const Shape& weight) {
  return c10::multiply_integers(weight.begin() + 1, weight.end());
}

std::uint64_t plainBytes(const WeightLayout& layout) {
  return allocatedBytes(c10::multiply_integers(layout.shape) * elementBytes(layout.dtype),
                        layout.device.kind);
}

Tensor asWeight(at::Tensor tensor, const WeightLayout& layout) {
  return Tensor(std::make_shared<const Tensor::Native>(
      Tensor::Native{std::move(tensor), layout.device, layout.packing}));
}

// Each part flat, and such that it can be cut between rows.
std::vector<StoredTensor> cuttable(std::span<const StoredTensor> parts, std::int64_t columns) {
  std::vector<StoredTensor> flat(parts.begin(), parts.end());
  for (StoredTensor& part : flat) {
    if (columns % part.granule() != 0) part = {ops::decode(part, DType::Float32)};
    part.data = ops::reshape(part.data, {-1});
  }
  return flat;
}

at::Tensor bytesForWeight(const Tensor& place, std::uint64_t bytes, Device device) {
  const auto count = static_cast<std::int64_t>(bytes);
  return place.defined() ? unwrap(place).narrow(0, 0, count)
                         : at::empty({count}, at::dtype(at::kByte).device(nativeDevice(device)));
}

Tensor packedWeight(std::span<const StoredTensor> parts, const WeightLayout& layout,
                    const Tensor& place) {
  const cpu::Packing& packing = *layout.packing;
  const std::int64_t columns = columnsOf(layout.shape);
  const std::vector<StoredTensor> flat = cuttable(parts, columns);
  const auto options = at::dtype(at::kFloat).device(nativeDevice(layout.device));
  const at::Tensor packed = bytesForWeight(place, packing.bytes, layout.device);
  const at::Tensor stretch = at::empty({packing.rowsAtOnce * columns}, options);
  for (std::int64_t row = 0; row < layout.shape[0]; row += packing.rowsAtOnce) {
    // Where each part starts, counted from the stretch's start.
    for (std::int64_t start = -row * columns; const StoredTensor& part : flat) {
      const std::int64_t from = std::max<std::int64_t>(start, 0);
      const std::int64_t count = std::min(start + part.elements(), stretch.size(0)) - from;
      if (count > 0)
        ops::decodeInto(wrap(stretch.narrow(0, from, count)), part.slice(from - start, count));
      start += part.elements();
    }
    if (packed.is_meta()) break;  // The other stretches take no more room.
    packing.pack(stretch.const_data_ptr<float>(), row, packed.data_ptr());
  }
  return asWeight(packed, layout);
}

Shape shapeOfWeight(const Tensor& weight) {
  return weight.native()->packing ? weight.native()->packing->shape : weight.shape();
}

cpu::Product productOf(const Shape& weight, const Tensor& x, ops::ConvolutionGeometry geometry) {
  if (weight.size() == 4) return {x.shape(), geometry.stride, geometry.padding};
  return {{c10::multiply_integers(x.shape()) / x.size(-1), x.size(-1)}};
}

Tensor packedProduct(const Tensor& x, const Tensor& weight, const Tensor& bias,
                     const Tensor& residual, ops::ConvolutionGeometry geometry,
                     const Shape& shape) {
  const cpu::Packing& packing = *weight.native()->packing;
  TORCH_CHECK(fusable(x, bias, residual) && (!residual.defined() || residual.shape() == shape) &&
                  (!bias.defined() || bias.shape() == Shape{shape.back()}),
              "A packed weight was given an input, a bias or a residual that it cannot take.");
  cpu::Product product = productOf(packing.shape, x, geometry);
  product.hasBias = bias.defined();
  product.hasResidual = residual.defined();
  const at::Tensor input = unwrap(x).contiguous();
  const at::Tensor offset = bias.defined() ? unwrap(bias).contiguous() : input;
  const at::Tensor added = residual.defined() ? unwrap(residual).contiguous() : input;
  const at::Tensor output = at::empty(shape, input.options());
  const at::Tensor scratch = at::empty({static_cast<std::int64_t>(packing.scratchBytes(product))},
                                       input.options().dtype(at::kByte));
  if (!input.is_meta()) {
    packing.multiply(
        product, {input.const_data_ptr(), unwrap(weight).const_data_ptr(), offset.const_data_ptr(),
                  added.const_data_ptr(), output.data_ptr(), scratch.data_ptr()});
  }
  return wrap(output);
}

double flopsOf(const Shape& weight, const Shape& output) {
  return 2 * static_cast<double>(c10::multiply_integers(output)) *
         static_cast<double>(columnsOf(weight));
}

}  // namespace

std::uint64_t WeightLayout::bytes() const {
  return packing ? allocatedBytes(packing->bytes, device.kind) : plainBytes(*this);
}

std::uint64_t WeightLayout::preparingBytes() const {
  if (!packing) return 0;
  return allocatedBytes(packing->rowsAtOnce * columnsOf(shape) * sizeof(float), device.kind);
}

std::string WeightLayout::name() const {
  return std::to_string(static_cast<int>(dtype)) + (packing ? packing->name : "");
}

namespace ops {

std::shared_ptr<const cpu::Packing> packingFor(const WeightLayout& plain, const Tensor& x,
                                               ConvolutionGeometry geometry, DType factors) {
  if (!plain.device.isHost() || plain.dtype != DType::Float32 || !fusable(x) ||
      x.size(-1) != plain.shape[1])
    return nullptr;
  const cpu::Product product = productOf(plain.shape, x, geometry);
  auto own = cpu::panelPacking(plain.shape, product);
  if (factors == DType::BFloat16) {
    // Winograd's method saves more time than bf16 vector instructions do.
    const bool isWinograd = own && plain.shape.size() == 4;
    if (isWinograd && cpu::bfloat16Support() != cpu::BFloat16Support::Matrices) return own;
    if (auto rounded = cpu::oneDnnPacking(plain.shape, product, factors)) return rounded;
  }
  if (own) return own;
  return cpu::oneDnnPacking(plain.shape, product, DType::Float32);
}

Tensor prepareWeight(std::span<const StoredTensor> parts, const WeightLayout& layout,
                     const Tensor& place) {
  if (layout.packing) return packedWeight(parts, layout, place);
  const bool channelsLast = layout.form == WeightForm::Convolution;
  const Shape& shape = layout.shape;
  const at::Tensor flat =
      bytesForWeight(place, c10::multiply_integers(shape) * elementBytes(layout.dtype),
                     layout.device)
          .view(nativeType(layout.dtype));
  const at::Tensor plain = channelsLast
                               ? flat.as_strided(shape, c10::get_channels_last_strides_2d(shape))
                               : flat.view(shape);
  const std::int64_t columns = plain.numel() / plain.size(0);
  std::int64_t row = 0;
  for (const StoredTensor& part : parts) {
    const Tensor rows = wrap(plain.narrow(0, row, part.elements() / columns));
    const bool needsPacked = channelsLast && !part.isPlain();
    decodeInto(rows, needsPacked ? StoredTensor{decode(part, layout.dtype)} : part);
    row += rows.size(0);
  }
  return asWeight(plain, layout);
}

Tensor shapeOnlyWeight(const WeightLayout& layout) {
  return asWeight(
      shapeOnly(layout.shape, c10::contiguous_strides(layout.shape), nativeType(layout.dtype)),
      layout);
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& residual) {
  if (isTracked(x, weight, bias, residual)) return recorded::linear(x, weight, bias, residual);
  const Shape matrix = shapeOfWeight(weight);
  TORCH_CHECK(x.size(-1) == matrix[1], "linear: the input does not fit the weight");
  Shape shape = x.shape();
  shape.back() = matrix[0];
  noteProduct({.matrixFlops = flopsOf(matrix, shape), .bytes = static_cast<double>(weight.bytes())},
              x.dtype());
  if (weight.native()->packing) return packedProduct(x, weight, bias, residual, {}, shape);
  const at::Tensor rows = unwrap(x).contiguous().view({-1, matrix[1]});
  const at::Tensor result = (bias.defined() ? at::addmm(unwrap(bias), rows, unwrap(weight).t())
                                            : at::mm(rows, unwrap(weight).t()))
                                .view(shape);
  return wrap(residual.defined() ? result.add_(unwrap(residual)) : result);
}

Tensor convolution(const Tensor& x, const Tensor& weight, const Tensor& bias,
                   ConvolutionGeometry geometry, const Tensor& residual) {
  if (isTracked(x, weight, bias, residual))
    return recorded::convolution(x, weight, bias, geometry, residual);
  const Shape kernel = shapeOfWeight(weight);
  TORCH_CHECK(x.size(3) == kernel[1], "convolution: the input does not fit the weight");
  const auto padding = [&](int dimension) {
    return kernel[dimension + 1] > 1 ? geometry.padding : 0;
  };
  const auto side = [&](int dimension) {
    return (x.size(dimension) + 2 * padding(dimension) - kernel[dimension + 1]) / geometry.stride +
           1;
  };
  const Shape shape{x.size(0), side(1), side(2), kernel[0]};
  noteProduct(
      {.convolutionFlops = flopsOf(kernel, shape), .bytes = static_cast<double>(weight.bytes())},
      x.dtype());
  if (weight.native()->packing) return packedProduct(x, weight, bias, residual, geometry, shape);
  const at::Tensor input = unwrap(x).contiguous();
  if (input.is_meta()) {
    Tensor output = wrap(at::empty(shape, input.options()));
    if (x.device().kind == Device::Kind::Cuda)
      noteWorkspace(cudnn::forwardWorkspace(convolutionSizes(x.shape(), kernel, output)));
    return output;
  }
  const std::int64_t stride = geometry.stride;
  const at::Tensor result =
      at::conv2d(input.permute({0, 3, 1, 2}), unwrap(weight), unwrapOptional(bias),
                 {stride, stride}, {padding(1), padding(2)})
          .permute({0, 2, 3, 1})
          .contiguous();
  return wrap(residual.defined() ? result.add_(unwrap(residual)) : result);
}

Tensor lookUp(const Tensor& table, const Tensor& ids, DType dtype) {
  Shape shape = ids.shape();
  shape.push_back(table.size(1));
  const at::Tensor rows = unwrap(table);
  return convert(wrap(rows.is_meta() ? at::empty(shape, rows.options())
                                     : rows.index_select(0, unwrap(ids).flatten()).view(shape)),
                 dtype);
}

}  // namespace ops
}  // namespace gesso
