// Runs a row operation on each row.
#include "kernels/cpu/passes.hpp"

namespace tallfit::cpu {

void for_each_row(const Rows& rows, const RowOperation& operation, const OutputView& out,
                  int threads) {
  // Below this, threads would only contend with those of the BLAS call that follows.
  constexpr Index kFewestSharedValues = Index{1} << 20;
  const int team = rows.count() * rows.width() >= kFewestSharedValues ? threads : 1;
  std::visit(
      [&](const auto& apply) {
#pragma omp parallel for schedule(static) num_threads(team) firstprivate(rows, out, apply)
        for (Index row = 0; row < rows.count(); ++row) apply(rows, out, row);
      },
      operation);
}

}  // namespace tallfit::cpu
