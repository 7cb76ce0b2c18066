#include "engine/graph/value.h"

#include "engine/core/format.h"

namespace gesso {

std::uint64_t Value::asSeed() const {
  const auto* large = getIf<std::uint64_t>();
  return large != nullptr ? *large : static_cast<std::uint64_t>(asInteger());
}

double Value::asReal() const {
  if (const auto* whole = getIf<std::int64_t>()) return static_cast<double>(*whole);
  if (const auto* large = getIf<std::uint64_t>()) return static_cast<double>(*large);
  return std::get<double>(data_);
}

std::string Value::toString() const {
  return std::visit(
      []<typename T>(const T& held) {
        if constexpr (std::same_as<T, RawJson>) {
          return held.text;
        } else {
          return formatted("{}", held);
        }
      },
      data_);
}

}  // namespace gesso
