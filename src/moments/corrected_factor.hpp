// A factor of dependent or ill-conditioned rows, from their scatter and about one more pass.
#pragma once

#include <cstdint>

#include "src/core/backend.hpp"
#include "src/core/peers.hpp"
#include "src/moments/moments_data.hpp"
#include "src/moments/scatter_factor.hpp"

namespace tallfit {

/// Where the factor falls short of this purpose's needs, QR is taken. Its blur tells of the rest.
enum class FactorPurpose : std::uint8_t {
  rank,        ///< The features' columns are enough.
  refinement,  ///< The rows will be there to refine a close fit.
  solution,    ///< It must give any solution, and its residuals.
};

/// A factor of the float64 scatter in `moments`, which are those of `rows`. It takes QR of the rows
/// if they are few, or if nothing less will do. It adds its reads of the rows to `passes`.
Factor factor_of_rows(Peers& peers, Backend& backend, const Rows& rows, const MomentsData& moments,
                      FactorPurpose purpose, Index& passes);

}  // namespace tallfit
