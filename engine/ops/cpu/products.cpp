#include "engine/ops/cpu/products.h"

#include <dnnl.hpp>
#include <map>
#include <tuple>

namespace gesso::cpu {

struct Packing::Native {
  dnnl::memory::desc arrangement;
};

namespace {

using Description = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;
constexpr auto fp32 = dnnl::memory::data_type::f32;

// Compiled kernels lie outside the budget, and each new picture size brings its own.
constexpr int mostKernels = 256;

const dnnl::engine& processor() {
  static const dnnl::engine engine = [] {
    dnnl::set_primitive_cache_capacity(mostKernels / 2);
    return dnnl::engine(dnnl::engine::kind::cpu, 0);
  }();
  return engine;
}

dnnl::memory over(const Description& description, const void* data) {
  return {description, processor(), const_cast<void*>(data)};
}

void execute(const dnnl::primitive& primitive,
             const std::unordered_map<int, dnnl::memory>& arguments) {
  thread_local dnnl::stream stream(processor());
  primitive.execute(stream, arguments);
  stream.wait();
}

// Empty if oneDNN has no kernel for it.
dnnl::primitive_desc describe(const Description& weight, const Product& product) {
  const Shape shape = weight.get_dims();
  const Shape& in = product.input;
  const bool convolves = shape.size() == 4;
  const auto margin = [&](std::size_t i) { return shape[i + 1] > 1 ? product.padding : 0; };
  const auto side = [&](std::size_t i) {
    return (in[i] + 2 * margin(i) - shape[i + 1]) / product.stride + 1;
  };
  const Description input = convolves ? Description({in[0], in[3], in[1], in[2]}, fp32, Tag::nhwc)
                                      : Description(in, fp32, Tag::ab);
  const Description output = convolves
                                 ? Description({in[0], shape[0], side(1), side(2)}, fp32, Tag::nhwc)
                                 : Description({in[0], shape[0]}, fp32, Tag::ab);
  const Description bias = product.hasBias ? Description({shape[0]}, fp32, Tag::x) : Description();
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  if (product.hasResidual) {
    dnnl::post_ops after;
    after.append_binary(dnnl::algorithm::binary_add, output);
    attributes.set_post_ops(after);
  }
  constexpr auto inference = dnnl::prop_kind::forward_inference;
  constexpr bool mayBeEmpty = true;
  if (!convolves) {
    return dnnl::inner_product_forward::primitive_desc(processor(), inference, input, weight, bias,
                                                       output, attributes, mayBeEmpty);
  }
  const Shape strides(2, product.stride);
  const Shape padding{margin(1), margin(2)};
  return dnnl::convolution_forward::primitive_desc(
      processor(), inference, dnnl::algorithm::convolution_direct, input, weight, bias, output,
      strides, padding, padding, attributes, mayBeEmpty);
}

// oneDNN's choices depend on the calling thread's number of OpenMP threads, so each thread
// remembers its own.
template <typename Key, typename Make>
auto& remembered(Key key, const Make& make) {
  thread_local std::map<Key, decltype(make())> entries;
  if (const auto found = entries.find(key); found != entries.end()) return found->second;
  if (entries.size() == mostKernels) entries.clear();
  return entries.emplace(std::move(key), make()).first->second;
}

struct Kernel {
  dnnl::primitive_desc description;
  dnnl::primitive primitive;  // Compiled at its first use, which a dry run never makes.
};

Kernel& kernelFor(const Packing& packing, const Product& product) {
  return remembered(std::tuple(packing.shape, packing.name, product), [&] {
    Kernel kernel{describe(packing.native->arrangement, product)};
    if (!kernel.description) throw std::runtime_error("oneDNN cannot use a weight that it packed");
    return kernel;
  });
}

std::string nameOf(const Description& arrangement) {
  std::string name;
  for (const Shape& numbers :
       {arrangement.get_strides(), arrangement.get_inner_blks(), arrangement.get_inner_idxs()}) {
    for (const std::int64_t number : numbers) name += " " + std::to_string(number);
  }
  return name;
}

}  // namespace

std::shared_ptr<const Packing> choosePacking(const Shape& weight, const Product& product) {
  return remembered(std::pair(weight, product), [&]() -> std::shared_ptr<const Packing> {
    dnnl::primitive_desc best;
    try {
      best = describe({weight, fp32, Tag::any}, product);
    } catch (const dnnl::error&) {
      // The input is too large for it to describe, as a dry run's may well be.
    }
    if (!best) return nullptr;
    const Description arrangement = best.weights_desc(0);
    return std::make_shared<const Packing>(
        Packing{weight, arrangement.get_size(), nameOf(arrangement),
                std::make_shared<const Packing::Native>(Packing::Native{arrangement})});
  });
}

void pack(const float* plain, const Packing& packing, void* packed) {
  const dnnl::memory from =
      over({packing.shape, fp32, packing.shape.size() == 4 ? Tag::oihw : Tag::ab}, plain);
  const dnnl::memory to = over(packing.native->arrangement, packed);
  execute(dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

std::uint64_t scratchBytes(const Packing& packing, const Product& product) {
  return kernelFor(packing, product).description.scratchpad_desc().get_size();
}

void multiply(const Packing& packing, const Product& product, const Operands& operands) {
  auto& [description, primitive] = kernelFor(packing, product);
  if (!primitive) primitive = dnnl::primitive(description);
  std::unordered_map<int, dnnl::memory> arguments{
      {DNNL_ARG_SRC, over(description.src_desc(0), operands.input)},
      {DNNL_ARG_WEIGHTS, over(description.weights_desc(0), operands.weight)},
      {DNNL_ARG_DST, over(description.dst_desc(0), operands.output)},
      {DNNL_ARG_SCRATCHPAD, over(description.scratchpad_desc(), operands.scratch)}};
  if (product.hasBias) arguments[DNNL_ARG_BIAS] = over(description.weights_desc(1), operands.bias);
  if (product.hasResidual) {
    arguments[DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1] =
        over(description.dst_desc(0), operands.residual);
  }
  execute(primitive, arguments);
}

}  // namespace gesso::cpu
