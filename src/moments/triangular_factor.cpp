// Each chunk of centred rows is stacked under the factor so far, and the stack is factored again.
#include "src/moments/triangular_factor.hpp"

#include <algorithm>
#include <optional>

#include "src/algebra/dense.hpp"
#include "src/core/matrix_ops.hpp"
#include "src/moments/resident_means.hpp"

namespace tallfit {
namespace {

/// A chunk should stay in a CPU's cache, and fill a GPU.
constexpr Index kCpuChunkValues = Index{1} << 15;
constexpr Index kGpuChunkValues = Index{1} << 22;
/// Rounding grows with the number of times that a factor is restacked, so runs of this many chunks
/// are factored apart and then joined.
constexpr Index kRunChunks = 256;

Matrix factor_run(Backend& backend, const Rows& rows, const ClassMeans& means, Index chunk_rows) {
  const Index width = rows.width();
  const Device device = backend.device();
  Matrix factor(std::min(width, rows.count()), width);
  const ResidentMatrix resident(backend, factor, Contents::zeros);
  const OutputView triangle = row_major(resident.data(), factor.rows(), width).on(device);
  const Storage memory(backend, std::min(rows.count(), width + chunk_rows) * width, sizeof(double));
  auto* const values = static_cast<double*>(memory.data());

  for (Index first = 0; first < rows.count(); first += chunk_rows) {
    const Index above = std::min(first, width);
    const Index count = std::min(chunk_rows, rows.count() - first);
    const OutputView stack = column_major(values, above + count, width).on(device);
    if (above > 0) {
      backend.for_each_row({triangle.row_range(0, above)}, CopyUpperTriangle{},
                           stack.row_range(0, above));
    }
    backend.for_each_row(rows.range(first, count), CentreRows{means},
                         stack.row_range(above, count));
    backend.triangularize({values, width, stack.rows});
    const Index filled = std::min(stack.rows, width);
    backend.for_each_row({stack.row_range(0, filled)}, CopyUpperTriangle{},
                         triangle.row_range(0, filled));
  }
  resident.fetch();
  return factor;
}

}  // namespace

Matrix triangular_factor(Backend& backend, const Rows& rows, const MomentsData* centre) {
  std::optional<ResidentMeans> resident;
  const ClassMeans means =
      centre != nullptr ? resident.emplace(backend, *centre).means() : ClassMeans{};
  const Index width = rows.width();
  const Index chunk_rows =
      std::max(4 * width, (backend.device().is_cuda() ? kGpuChunkValues : kCpuChunkValues) / width);
  const Index run_rows = kRunChunks * chunk_rows;
  Matrix factor;
  for (Index first = 0; first < rows.count(); first += run_rows) {
    Matrix run = factor_run(backend, rows.range(first, std::min(run_rows, rows.count() - first)),
                            means, chunk_rows);
    factor = first == 0 ? std::move(run) : triangular_of(backend, factor, run);
  }
  return factor;
}

}  // namespace tallfit
