#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>

namespace gesso {

// JSON that Gesso keeps without understanding it.
struct RawJson {
  std::string text = "null";
  bool operator==(const RawJson&) const = default;
};

// A literal input. A whole number is held as uint64 only above the int64 range, so that equal
// numbers compare equal and a seed never passes through a double.
class Value {
 public:
  using Data = std::variant<RawJson, bool, std::int64_t, std::uint64_t, double, std::string>;

  Value() = default;
  Value(RawJson json) : data_(std::move(json)) {}
  Value(bool flag) : data_(flag) {}
  Value(double number) : data_(number) {}
  Value(std::string text) : data_(std::move(text)) {}
  Value(const char* text) : data_(std::string(text)) {}
  template <std::integral Whole>
  Value(Whole number)
      : data_(std::in_range<std::int64_t>(number) ? Data(static_cast<std::int64_t>(number))
                                                  : Data(static_cast<std::uint64_t>(number))) {}

  const Data& data() const { return data_; }
  template <typename T>
  const T* getIf() const {
    return std::get_if<T>(&data_);
  }

  // For values that coerce() returned; they throw on any other kind.
  bool asBool() const { return std::get<bool>(data_); }
  std::int64_t asInteger() const { return std::get<std::int64_t>(data_); }
  std::uint64_t asSeed() const;
  double asReal() const;
  const std::string& asText() const { return std::get<std::string>(data_); }

  // As a user would type it, with every digit, in any locale.
  std::string toString() const;

  bool operator==(const Value&) const = default;

 private:
  Data data_;
};

}  // namespace gesso
