#include "engine/ops/tensor.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/linspace.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/ops/native.h"

namespace gesso {
namespace {

// In the order of DType.
constexpr std::array nativeTypes{at::kFloat,         at::kHalf,        at::kBFloat16, at::kDouble,
                                 at::kFloat8_e4m3fn, at::kFloat8_e5m2, at::kLong,     at::kByte};

Tensor copyOf(const void* data, const Shape& shape, DType dtype) {
  const at::Tensor copy = at::empty(shape, nativeType(dtype));
  if (copy.nbytes() > 0) std::memcpy(copy.data_ptr(), data, copy.nbytes());
  return wrap(copy);
}

template <typename Element>
std::vector<Element> elementsOf(const at::Tensor& tensor) {
  const at::Tensor host = tensor.cpu().contiguous();
  const auto* first = host.const_data_ptr<Element>();
  return {first, first + host.numel()};
}

}  // namespace

at::ScalarType nativeType(DType dtype) { return nativeTypes.at(static_cast<std::size_t>(dtype)); }
std::uint64_t elementBytes(DType dtype) { return c10::elementSize(nativeType(dtype)); }

at::Device nativeDevice(Device device) {
  if (device.kind == Device::Kind::Cuda)
    return {at::kCUDA, static_cast<at::DeviceIndex>(device.index)};
  return device.kind == Device::Kind::Cpu ? at::kCPU : at::kMeta;
}

Tensor shapeOnly(const Shape& shape, const Tensor& like) {
  return wrap(at::empty(shape, unwrap(like).options()));
}

Shape Tensor::shape() const { return unwrap(*this).sizes().vec(); }
std::int64_t Tensor::size(int dimension) const { return unwrap(*this).size(dimension); }

DType Tensor::dtype() const {
  return static_cast<DType>(std::ranges::find(nativeTypes, unwrap(*this).scalar_type()) -
                            nativeTypes.begin());
}

Device Tensor::device() const {
  const at::Device device = unwrap(*this).device();
  if (device.is_cuda()) return {Device::Kind::Cuda, device.index()};
  return {device.is_cpu() ? Device::Kind::Cpu : Device::Kind::ShapeOnly};
}

std::uint64_t Tensor::bytes() const {
  return defined() ? unwrap(*this).numel() * unwrap(*this).itemsize() : 0;
}

namespace ops {

Tensor zeros(const Shape& shape, DType dtype, Device device) {
  return wrap(at::zeros(shape, at::dtype(nativeType(dtype)).device(nativeDevice(device))));
}

Tensor fromValues(std::span<const float> values, const Shape& shape) {
  return reshape(copyOf(values.data(), {std::ssize(values)}, DType::Float32), shape);
}

Tensor fromValues(std::span<const std::int64_t> values, const Shape& shape) {
  return reshape(copyOf(values.data(), {std::ssize(values)}, DType::Int64), shape);
}

Tensor overMemory(const void* data, const Shape& shape, DType dtype,
                  const std::shared_ptr<const void>& owner) {
  if (reinterpret_cast<std::uintptr_t>(data) % elementBytes(dtype) != 0)
    return copyOf(data, shape, dtype);
  return wrap(at::from_blob(
      const_cast<void*>(data), shape, [owner](void*) {}, at::dtype(nativeType(dtype))));
}

std::vector<float> toFloats(const Tensor& x) { return elementsOf<float>(unwrap(x).to(at::kFloat)); }

std::vector<std::uint8_t> toBytes(const Tensor& x) {
  return elementsOf<std::uint8_t>(unwrap(x).mul(255).clamp_(0, 255).to(at::kByte));
}

Tensor convert(const Tensor& x, DType dtype) { return wrap(unwrap(x).to(nativeType(dtype))); }

Tensor transfer(const Tensor& x, Device device, DType dtype) {
  // Two steps, so that the stored type crosses the bus and the conversion runs where it is needed.
  return wrap(unwrap(x).to(nativeDevice(device)).to(nativeType(dtype)));
}

Tensor reshape(const Tensor& x, const Shape& shape) { return wrap(unwrap(x).reshape(shape)); }

Tensor slice(const Tensor& x, int dimension, std::int64_t start, std::int64_t length) {
  return wrap(unwrap(x).narrow(dimension, start, length));
}

Tensor concat(std::span<const Tensor> parts, int dimension) {
  if (parts.size() == 1) return parts.front();
  std::vector<at::Tensor> natives;
  for (const Tensor& part : parts) natives.push_back(unwrap(part));
  return wrap(at::cat(natives, dimension));
}

Tensor concat(const Tensor& a, const Tensor& b, int dimension) {
  return concat(std::array{a, b}, dimension);
}

Tensor repeat(const Tensor& x, int dimension, std::int64_t times) {
  return concat(std::vector<Tensor>(times, x), dimension);
}

Tensor toChannelsLast(const Tensor& x) {
  return wrap(unwrap(x).permute({0, 2, 3, 1}).contiguous());
}
Tensor toChannelsFirst(const Tensor& x) {
  return wrap(unwrap(x).permute({0, 3, 1, 2}).contiguous());
}

std::vector<float> evenSteps(float first, float last, int count) {
  return elementsOf<float>(at::linspace(first, last, count, at::kFloat));
}

std::vector<float> exponentials(std::span<const float> values) {
  return elementsOf<float>(unwrap(fromValues(values, {-1})).exp());
}

float logarithm(float value) {
  return unwrap(fromValues(std::array{value}, {1})).log().item<float>();
}

}  // namespace ops
}  // namespace gesso
