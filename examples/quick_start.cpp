// Fits a line to host rows. README.md shows this file.
#include <iostream>
#include <vector>

#include <tallfit/tallfit.hpp>

int main() {
  const std::vector<float> x{1, 0, 2, 1, 3, 0, 4, 2};  // 4 rows × 2 columns
  const std::vector<float> y{3, 4, 7, 7};

  tallfit::Context context;
  const auto rows = tallfit::row_major(x.data(), 4, 2);  // For GPU rows, add .on(Device::cuda())
  const auto model = tallfit::fit_regression(context, rows, tallfit::column(y));
  std::cout << "slopes " << model.coef(0, 0) << ", " << model.coef(0, 1) << '\n';
  std::cout << "first prediction " << predict(context, model, rows).download<float>()[0] << '\n';
}
