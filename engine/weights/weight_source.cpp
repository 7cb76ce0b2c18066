#include "engine/weights/weight_source.h"

#include <utility>

#include "engine/core/text.h"

namespace gesso {

WeightSource::WeightSource(std::shared_ptr<const WeightFile> file, std::string prefix,
                           Precision precision)
    : file_(std::move(file)),
      prefix_(std::move(prefix)),
      precision_(precision),
      taken_(std::make_shared<Taken>()) {}

WeightSource WeightSource::scope() const {
  WeightSource child(file_, prefix_, precision_);
  child.isCompact_ = isCompact_;
  child.taken_->parent = taken_;
  return child;
}

WeightSource WeightSource::compact() const {
  WeightSource child = scope();
  child.isCompact_ = true;
  return child;
}

WeightSource WeightSource::operator/(std::string_view name) const {
  WeightSource child = scope();
  child.prefix_.append(name).append(".");
  return child;
}

WeightSource WeightSource::at(std::string prefix) const {
  WeightSource child = scope();
  child.prefix_ = std::move(prefix);
  return child;
}

bool WeightSource::has(std::string_view name) const {
  const std::string full = prefix_ + std::string(name);
  return file_->header().find(full) != nullptr || file_->header().hasPrefix(full + ".");
}

std::int64_t WeightSource::count(std::string_view name) const {
  std::int64_t found = 0;
  while (has(formatted("{}.{}", name, found))) ++found;
  return found;
}

std::int64_t WeightSource::size(std::string_view name, int dimension) const {
  const Shape& shape = file_->entry(prefix_ + std::string(name)).shape;
  if (std::cmp_greater_equal(dimension, shape.size()) || shape[dimension] == 0) {
    throw error(formatted("`{}` has the unusable shape {}", name, formatShape(shape)));
  }
  return shape[dimension];
}

Weight WeightSource::require(std::string_view name, const Shape& shape, WeightForm form) const {
  return requireJoined({std::string(name)}, shape, form);
}

Weight WeightSource::requireMatrix(std::string_view name, std::int64_t columns,
                                   WeightForm form) const {
  const std::string full = prefix_ + std::string(name);
  const TensorEntry& stored = file_->entry(full);
  if (stored.elements() == 0 || stored.elements() % columns != 0) {
    throw error(
        formatted("`{}` is {}, expected rows of {}", name, formatShape(stored.shape), columns));
  }
  return take({full}, {stored.elements() / columns, columns}, form);
}

Weight WeightSource::requireJoined(const std::vector<std::string>& names, const Shape& partShape,
                                   WeightForm form) const {
  std::vector<std::string> parts;
  for (const std::string& name : names) {
    const Shape& stored = file_->entry(parts.emplace_back(prefix_ + name)).shape;
    Shape wanted = partShape;
    if (form != WeightForm::Plain && stored.size() > wanted.size()) wanted.resize(stored.size(), 1);
    if (stored != wanted) {
      throw error(
          formatted("`{}` is {}, expected {}", name, formatShape(stored), formatShape(partShape)));
    }
  }
  Shape shape = partShape;
  shape.front() *= std::ssize(names);
  return take(std::move(parts), std::move(shape), form);
}

Weight WeightSource::take(std::vector<std::string> parts, Shape shape, WeightForm form) const {
  WeightDescription weight{.file = file_,
                           .parts = std::move(parts),
                           .shape = std::move(shape),
                           .form = form,
                           .precision = precision_};
  // Asking for each type also refuses an unusable one now, not in the middle of a run.
  bool isCoarse = false;
  for (const std::string& part : weight.parts)
    isCoarse = elementBytes(file_->dtype(part)) == 1 || isCoarse;
  weight.staysCompact = form != WeightForm::Plain && (isCompact_ || isCoarse);
  if (form == WeightForm::Table && !isCoarse && file_->isPlain(weight.parts.front()))
    weight.keptType = file_->dtype(weight.parts.front());
  weight.key = formatted("{} {} {} {}", file_->stamp(), static_cast<int>(form),
                         static_cast<int>(precision_), join(weight.parts, " "));
  Weight handle = std::make_shared<const WeightDescription>(std::move(weight));
  for (Taken* taken = taken_.get(); taken != nullptr; taken = taken->parent.get())
    taken->weights.push_back(handle);
  return handle;
}

Error WeightSource::error(std::string_view reason) const {
  const std::string place =
      prefix_.empty() ? "" : formatted("in `{}`, ", prefix_.substr(0, prefix_.size() - 1));
  return badInput("Cannot load {}: {}{}. Gesso does not run this variant. Choose another model.",
                  file_->header().path.string(), place, reason);
}

}  // namespace gesso
