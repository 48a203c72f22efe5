// Labels as text, and the class numbers that stand for them in a fit.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace tallfit::cli {

struct Labels {
  std::vector<std::string> names;  ///< Sorted: as numbers if all are, and otherwise by code point.
  std::vector<std::int32_t> of_row;  ///< Indices into `names`.
};

class LabelCollector {
 public:
  /// Returns whether this is the first row with that text.
  bool add(const std::string& text);
  /// Numbers that are equal, such as 1 and 1.0, become one class, named as it first appeared.
  Labels finish() &&;

 private:
  Labels labels_;
  std::unordered_map<std::string, std::int32_t> indices_;
};

}  // namespace tallfit::cli
