#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace gesso {

using Shape = std::vector<std::int64_t>;

enum class DType : std::uint8_t {
  Float32,
  Float16,
  BFloat16,
  Float64,
  Float8E4M3,
  Float8E5M2,
  Int64,
  UInt8
};

std::uint64_t elementBytes(DType dtype);

struct Device {
  // Tensors on ShapeOnly have no data: running a model there is a dry run.
  enum class Kind : std::uint8_t { Cpu, Cuda, ShapeOnly };
  Kind kind = Kind::Cpu;
  int index = 0;
  bool operator==(const Device&) const = default;
};

// An immutable tensor. It is opaque, so that models can call nothing but engine/ops and compile
// without LibTorch's headers.
class Tensor {
 public:
  struct Native;

  Tensor() = default;
  explicit Tensor(std::shared_ptr<const Native> native) : native_(std::move(native)) {}

  bool defined() const { return native_ != nullptr; }
  Shape shape() const;
  // A negative dimension counts from the last.
  std::int64_t size(int dimension) const;
  DType dtype() const;
  Device device() const;
  std::uint64_t bytes() const;

  const Native* native() const { return native_.get(); }

 private:
  std::shared_ptr<const Native> native_;
};

}  // namespace gesso

// Making, moving and rearranging tensors.
namespace gesso::ops {

Tensor zeros(const Shape& shape, DType dtype = DType::Float32, Device device = {});
Tensor fromValues(std::span<const float> values, const Shape& shape);
Tensor fromValues(std::span<const std::int64_t> values, const Shape& shape);

// A host tensor over memory that `owner` keeps alive. It is copied only if it is misaligned.
Tensor overMemory(const void* data, const Shape& shape, DType dtype,
                  const std::shared_ptr<const void>& owner);

// These wait for the device.
std::vector<float> toFloats(const Tensor& x);
// 255x, clamped and truncated as ComfyUI does.
std::vector<std::uint8_t> toBytes(const Tensor& x);

Tensor convert(const Tensor& x, DType dtype);
Tensor transfer(const Tensor& x, Device device, DType dtype);
inline Tensor toHost(const Tensor& x) { return transfer(x, {}, DType::Float32); }

Tensor reshape(const Tensor& x, const Shape& shape);
Tensor slice(const Tensor& x, int dimension, std::int64_t start, std::int64_t length);
Tensor concat(std::span<const Tensor> parts, int dimension);
Tensor concat(const Tensor& a, const Tensor& b, int dimension);
// `x` that many times over along `dimension`.
Tensor repeat(const Tensor& x, int dimension, std::int64_t times);

// Latents are [batch, channels, height, width] on wires. Inside models, and as images, feature maps
// are [batch, height, width, channels].
Tensor toChannelsLast(const Tensor& x);
Tensor toChannelsFirst(const Tensor& x);

// Host arithmetic rounded as PyTorch rounds it, which can differ from the C library in the last
// bit.
std::vector<float> evenSteps(float first, float last, int count);
std::vector<float> exponentials(std::span<const float> values);
float logarithm(float value);

}  // namespace gesso::ops
