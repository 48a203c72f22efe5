// The oracle: textbook formulas as plain loops in long double. It shares no code with the library.
// An empty matrix of labels or weights means that there are none.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tallfit/matrix.hpp"

namespace tallfit::test::reference {

struct Moments {
  std::vector<std::int64_t> classes;
  std::vector<double> weights;
  Matrix means;
  Matrix scatter;
  std::vector<Matrix> class_scatters;
};

Moments moments(const Matrix& x, const Matrix& labels = {}, const Matrix& weights = {},
                bool class_scatters = false);

/// Each row b of `rows` becomes A⁻¹b, by Gaussian elimination.
Matrix solve(const Matrix& a, const Matrix& rows);

/// (x − centre) coefᵀ + bias. Empty spans mean zeros.
Matrix affine(const Matrix& x, const Matrix& coef, std::span<const double> bias = {},
              std::span<const double> centre = {});

struct Regression {
  Matrix coef;
  std::vector<double> intercept;
  std::vector<double> cost;
  std::vector<double> r2;
};

Regression regression(const Matrix& x, const Matrix& y, const Matrix& weights = {},
                      bool intercept = true, double ridge = 0);

/// Σ Nπₖ (mₖ − c)(mₖ − c)ᵀ, where c = Σ shareₖ mₖ.
Matrix between_scatter(const Moments& moments, std::span<const double> priors,
                       std::span<const double> shares);

/// Bayes' rule for Gaussian classes of covariance S_w / N.
Matrix posteriors(const Moments& moments, std::span<const double> priors, const Matrix& x);

/// WᵀAW.
Matrix congruence(const Matrix& a, const Matrix& w);

}  // namespace tallfit::test::reference
