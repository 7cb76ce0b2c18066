#pragma once

#include <memory>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;

namespace gesso {

// A PCRE2 expression over valid UTF-8, with Unicode's classes.
class Pattern {
 public:
  explicit Pattern(std::string_view expression);

  // The non-empty matches from left to right, as views into `text`.
  std::vector<std::string_view> findAll(std::string_view text) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace gesso
