#include "src/cli/labels.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/common/census.hpp"
#include "src/cli/text.hpp"

namespace tallfit::cli {
namespace {

/// Whole numbers are compared exactly, so that long identifiers stay apart.
using NumericKey = std::pair<double, Index>;

NumericKey numeric_key(const std::string& text, double value) {
  constexpr double kLargestExact = 0x1p53;
  return {value, std::abs(value) < kLargestExact ? 0 : parse_integer(text).value_or(0)};
}

}  // namespace

bool LabelCollector::add(const std::string& text) {
  const auto [entry, is_new] =
      indices_.try_emplace(text, static_cast<std::int32_t>(labels_.names.size()));
  if (is_new) labels_.names.push_back(text);
  if (std::ssize(labels_.names) > kMaxClasses) {
    refuse("the labels have more than {} classes; to predict a number, use `tallfit regress`",
           kMaxClasses);
  }
  labels_.of_row.push_back(entry->second);
  return is_new;
}

Labels LabelCollector::finish() && {
  const std::vector<std::string> seen = std::move(labels_.names);
  std::vector<NumericKey> keys;
  for (const std::string& text : seen) {
    if (const auto value = parse_number(text)) keys.push_back(numeric_key(text, *value));
  }
  const bool numeric = keys.size() == seen.size();
  const auto before = [&](std::size_t a, std::size_t b) {
    return numeric ? keys[a] < keys[b] : seen[a] < seen[b];
  };

  std::vector<std::size_t> order(seen.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, before);
  Labels sorted{.names = {}, .of_row = std::move(labels_.of_row)};
  std::vector<std::int32_t> place(seen.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (i == 0 || before(order[i - 1], order[i])) sorted.names.push_back(seen[order[i]]);
    place[order[i]] = static_cast<std::int32_t>(sorted.names.size() - 1);
  }
  for (std::int32_t& index : sorted.of_row) index = place[index];
  return sorted;
}

}  // namespace tallfit::cli
