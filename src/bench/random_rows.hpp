// Random rows of each kind of data, with noisy linear targets and a class for each row.
#pragma once

#include <cstdint>

#include "src/bench/shapes.hpp"

namespace tallfit::bench {

/// Fills dense host memory. The values do not depend on the layout or on the number of threads.
void make_random_rows(const Shape& shape, void* x, void* row_major_targets, std::int32_t* labels);

}  // namespace tallfit::bench
