// Least squares in 100-digit arithmetic: the exact answer for the data as they are stored.
#pragma once

#include <vector>

#include "tallfit/matrix.hpp"

namespace tallfit::test::reference {

/// θ₀ and then θ₁..ₙ, for the first target. X with its column of ones must have full rank.
std::vector<double> exact_regression(const Matrix& x, const Matrix& y, double ridge = 0);

}  // namespace tallfit::test::reference
