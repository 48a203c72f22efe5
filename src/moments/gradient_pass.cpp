#include "src/moments/gradient_pass.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "kernels/common/arithmetic.hpp"
#include "kernels/common/gradient_sums.hpp"
#include "src/core/beside_features.hpp"
#include "src/core/resident.hpp"

namespace tallfit {

Matrix gradient_sums(Peers& peers, Backend& backend, Rows rows, std::span<const double> centre,
                     const Matrix& vectors, Index targeted) {
  rows.labels = {};
  if (targeted == 0) rows.y = rows.x.col_range(0, 1);  // The pass wants one, though unused.
  std::vector<double> flags(vectors.rows());
  std::fill_n(flags.begin(), targeted, 1.0);
  Matrix sums(vectors.rows(), rows.x.cols + 3);
  const Resident<const double> resident_centre(backend, centre);
  const Resident<const double> resident_vectors(backend, vectors.values());
  const Resident<const double> resident_flags(backend, flags);
  const ResidentMatrix resident_sums(backend, sums, Contents::zeros);
  const GradientSums pass{
      rows.x.cols,    vectors.rows(),        resident_centre.data(), resident_vectors.data(),
      vectors.cols(), resident_flags.data(), resident_sums.data()};

  const bool copies =
      rows.y.device != rows.x.device || (rows.weighted() && rows.weights.device != rows.x.device);
  const Index chunk_rows =
      copies ? ceil_div(backend.workspace_doubles(), rows.y.cols + 1) : rows.count();
  for (Index first = 0; first < rows.count(); first += chunk_rows) {
    Rows chunk = rows.range(first, std::min(chunk_rows, rows.count() - first));
    std::optional<Array> targets;
    std::optional<Array> weights;
    chunk.y = beside_features(backend, chunk, chunk.y, targets);
    chunk.weights = beside_features(backend, chunk, chunk.weights, weights);
    backend.walk_gradients(chunk, Walk::over(chunk.count()), pass, {});
  }
  resident_sums.fetch();
  peers.add("gradient", sums.values());
  return sums;
}

}  // namespace tallfit
