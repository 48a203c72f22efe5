// The gradient pass for vectors in host memory, over the rows of all ranks.
#pragma once

#include <span>

#include "src/core/backend.hpp"
#include "src/core/peers.hpp"
#include "tallfit/matrix.hpp"

namespace tallfit {

/// One float64 pass: the lines of GradientSums::sums for the rows of `vectors`, which have v₀
/// first. The first `targeted` of them take the targets. An empty `centre` is zeros.
Matrix gradient_sums(Peers& peers, Backend& backend, Rows rows, std::span<const double> centre,
                     const Matrix& vectors, Index targeted);

}  // namespace tallfit
