#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "engine/weights/weight.h"

namespace gesso {

// A place in a file's tree of names, from which layers take shape-checked handles.
class WeightSource {
 public:
  // `prefix` is empty or ends with a dot.
  WeightSource(std::shared_ptr<const WeightFile> file, std::string prefix, Precision precision);

  WeightSource operator/(std::string_view name) const;
  WeightSource operator/(std::int64_t index) const { return *this / std::to_string(index); }
  // Another place in the same file, whose handles also join this one's group().
  WeightSource at(std::string prefix) const;
  // The same place, with a group() of its own.
  WeightSource scope() const;
  // As scope(), for a large model, whose 16-bit weights are not worth keeping in a wider type even
  // on the CPU. Quantised and 8-bit weights never are.
  WeightSource compact() const;

  // Whether there is a tensor of this name, or any below it.
  bool has(std::string_view name) const;
  // How many of `name.0`, `name.1`… there are.
  std::int64_t count(std::string_view name) const;
  // One dimension of a stored tensor, for sizes that only the file can tell.
  std::int64_t size(std::string_view name, int dimension) const;

  // Dimensions of size 1 may follow the last: a Linear weight may be a 1×1 convolution.
  Weight require(std::string_view name, const Shape& shape,
                 WeightForm form = WeightForm::Plain) const;
  // A tensor of any shape, taken as a matrix with this many columns.
  Weight requireMatrix(std::string_view name, std::int64_t columns, WeightForm form) const;
  // Several tensors, each of `partShape`, as one.
  Weight requireJoined(const std::vector<std::string>& names, const Shape& partShape,
                       WeightForm form) const;

  // Every handle taken so far through this source and those made from it.
  WeightGroup group() const { return taken_->weights; }

  const WeightFile& file() const { return *file_; }
  Precision precision() const { return precision_; }
  // "Cannot load FILE: REASON (at PLACE). …"
  Error error(std::string_view reason) const;

 private:
  struct Taken {
    std::shared_ptr<Taken> parent;
    WeightGroup weights;
  };

  Weight take(std::vector<std::string> parts, Shape shape, WeightForm form) const;

  std::shared_ptr<const WeightFile> file_;
  std::string prefix_;
  Precision precision_;
  bool isCompact_ = false;
  std::shared_ptr<Taken> taken_;
};

}  // namespace gesso
