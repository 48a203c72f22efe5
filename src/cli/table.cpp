#include "src/cli/table.hpp"

#include <algorithm>
#include <utility>

#include "src/cli/text.hpp"

namespace tallfit::cli {

Values row_major_values(std::vector<double> values, Index rows, Index cols) {
  if (cols == 0) return {};
  const auto owner = std::make_shared<const std::vector<double>>(std::move(values));
  return {row_major(owner->data(), rows, cols), owner};
}

void Table::set_names(std::vector<std::string> names) {
  names_ = std::move(names);
  has_own_names_ = true;
}

void Table::number_columns(Index count) {
  for (Index col = 0; col < count; ++col) names_.push_back(fmt::format("x{}", col));
}

std::optional<Index> Table::find_name(std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) return std::nullopt;
  if (std::find(found + 1, names_.end(), name) != names_.end()) {
    refuse("{} has more than one column named {}; give each its own name", file_name_,
           in_quotes(name));
  }
  return found - names_.begin();
}

Index Table::find(std::string_view name_or_index) const {
  if (const auto named = find_name(name_or_index)) return *named;
  if (const auto index = parse_integer(name_or_index)) {
    if (*index >= 0 && *index < width()) return *index;
    refuse("{} has no column {}: its columns are numbered 0 to {}", file_name_, *index,
           width() - 1);
  }
  refuse("{} has no column {}; its columns are {}", file_name_, in_quotes(name_or_index),
         quoted_list(names_));
}

bool is_npy(const std::filesystem::path& path) {
  return path.extension() == ".npy" || path.extension() == ".NPY";
}

std::unique_ptr<Table> open_table(const std::filesystem::path& path, Header header) {
  return is_npy(path) ? open_npy(path) : open_csv(path, header);
}

}  // namespace tallfit::cli
