// Each class's pilot, from its sample of rows.
#include "kernels/cpu/passes.hpp"

namespace tallfit::cpu {

void sample_pilots(const MatrixView& values, std::span<const ClassSample> samples,
                   const OutputView& pilots) {
  for (Index k = 0; k < pilots.rows; ++k) {
    for (Index col = 0; col < pilots.cols; ++col) {
      *reinterpret_cast<double*>(pilots.at(k, col)) = pilot_of(values, samples[k], col);
    }
  }
}

}  // namespace tallfit::cpu
