// NumPy's .npy format: a vector or a matrix of floats, integers or booleans.
#pragma once

#include <filesystem>

#include "src/cli/table.hpp"

namespace tallfit::cli {

/// A vector becomes one column. The types that the library takes are read in place; the others are
/// converted to float64 or int64.
Values read_npy(const std::filesystem::path& path);

}  // namespace tallfit::cli
