#include "engine/ops/tensor.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/linspace.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/ops/gradients.h"
#include "engine/ops/host_allocator.h"
#include "engine/ops/native.h"

namespace gesso {
namespace {

// In the order of DType.
constexpr std::array nativeTypes{at::kFloat,         at::kHalf,        at::kBFloat16, at::kDouble,
                                 at::kFloat8_e4m3fn, at::kFloat8_e5m2, at::kLong,     at::kByte};

Tensor copyOf(const void* data, const Shape& shape, DType dtype) {
  const at::Tensor copy = at::empty(shape, at::dtype(nativeType(dtype)).device(nativeDevice({})));
  if (!copy.is_meta() && copy.nbytes() > 0) std::memcpy(copy.data_ptr(), data, copy.nbytes());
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

namespace {

const at::Tensor& held(const Tensor& x) {
  TORCH_CHECK(x.defined(), "An operator was given an undefined tensor.");
  return x.native()->tensor;
}

}  // namespace

Shape Tensor::shape() const { return held(*this).sizes().vec(); }
std::int64_t Tensor::size(int dimension) const { return held(*this).size(dimension); }

DType Tensor::dtype() const {
  return static_cast<DType>(std::ranges::find(nativeTypes, held(*this).scalar_type()) -
                            nativeTypes.begin());
}

Device Tensor::device() const { return defined() ? native_->device : Device(); }

std::uint64_t Tensor::bytes() const {
  return defined() ? held(*this).numel() * held(*this).itemsize() : 0;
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

Tensor watched(Tensor x, std::function<void()> released) {
  const Tensor::Native* native = x.native();
  return Tensor(std::shared_ptr<const Tensor::Native>(
      native, [x = std::move(x), released = std::move(released)](const void*) mutable {
        x = {};
        released();
      }));
}

std::vector<float> toFloats(const Tensor& x) { return elementsOf<float>(unwrap(x).to(at::kFloat)); }

std::vector<std::uint8_t> toBytes(const Tensor& x) {
  // No temporary tensors, since the nodes that save pictures have no dry run.
  const at::Tensor values = unwrap(x).contiguous();
  std::vector<std::uint8_t> bytes(values.numel());
  std::transform(values.const_data_ptr<float>(), values.const_data_ptr<float>() + values.numel(),
                 bytes.begin(), [](float value) {
                   return static_cast<std::uint8_t>(value > 0 ? std::min(value * 255, 255.0F) : 0);
                 });
  return bytes;
}

Tensor convert(const Tensor& x, DType dtype) {
  if (isTracked(x)) return recorded::transfer(x, x.device(), dtype);
  return wrap(unwrap(x).to(nativeType(dtype)));
}

Tensor transfer(const Tensor& x, Device device, DType dtype) {
  if (isTracked(x)) return recorded::transfer(x, device, dtype);
  if (x.device() == device) return convert(x, dtype);
  // Each step is spelt out, so that no device makes a temporary that a dry run would not see.
  const at::Tensor source = unwrap(x).contiguous();
  const at::Tensor moved = at::empty(source.sizes(), source.options().device(nativeDevice(device)));
  return wrap(moved.copy_(source).to(nativeType(dtype)));
}

Tensor reshape(const Tensor& x, const Shape& shape) {
  if (isTracked(x)) return recorded::reshape(x, shape);
  return wrap(unwrap(x).reshape(shape));
}

Tensor slice(const Tensor& x, int dimension, std::int64_t start, std::int64_t length) {
  if (isTracked(x)) return recorded::slice(x, dimension, start, length);
  return wrap(unwrap(x).narrow(dimension, start, length));
}

Tensor concat(std::span<const Tensor> parts, int dimension) {
  if (parts.size() == 1) return parts.front();
  if (std::ranges::any_of(parts, isTracked<Tensor>)) return recorded::concat(parts, dimension);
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

Tensor cycle(const Tensor& x, int dimension, std::int64_t length) {
  const std::int64_t size = x.size(dimension);
  return slice(repeat(x, dimension, (length + size - 1) / size), dimension, 0, length);
}

Tensor permute(const Tensor& x, const Shape& order) {
  if (isTracked(x)) return recorded::permute(x, order);
  return wrap(unwrap(x).permute(order).contiguous());
}

Tensor copy(const Tensor& x) {
  const at::Tensor source = unwrap(x);
  return wrap(at::empty(source.sizes(), source.options()).copy_(source));
}

void Assembly::add(const Tensor& part, const Shape& corner) {
  if (!whole_.defined()) {
    whole_ = part.shape() == shape_ ? part : zeros(shape_, part.dtype(), part.device());
    if (whole_.native() == part.native()) return;
  }
  at::Tensor place = unwrap(whole_);
  for (int i = 0; i < std::ssize(shape_); ++i)
    place = place.narrow(i, i < std::ssize(corner) ? corner[i] : 0, part.size(i));
  place.add_(unwrap(part));
}

void Assembly::addRows(const Tensor& part, const Tensor& rows) {
  if (!whole_.defined()) whole_ = zeros(shape_, part.dtype(), part.device());
  if (const at::Tensor all = unwrap(whole_); !all.is_meta())
    all.index_add_(0, unwrap(rows), unwrap(part));
}

Tensor toChannelsLast(const Tensor& x) { return permute(x, {0, 2, 3, 1}); }
Tensor toChannelsFirst(const Tensor& x) { return permute(x, {0, 3, 1, 2}); }

std::vector<float> evenSteps(float first, float last, int count) {
  const Uncounted likeTheVector;
  return elementsOf<float>(at::linspace(first, last, count, at::kFloat));
}

std::vector<float> exponentials(std::span<const float> values) {
  const Uncounted likeTheVector;
  return elementsOf<float>(at::tensor(at::ArrayRef(values.data(), values.size())).exp());
}

float logarithm(float value) { return at::tensor(value).log().item<float>(); }

}  // namespace ops
}  // namespace gesso
