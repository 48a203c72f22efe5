// A factor of dependent or ill-conditioned rows, from their scatter and about one more pass.
#pragma once

#include "src/core/backend.hpp"
#include "src/core/peers.hpp"
#include "src/moments/moments_data.hpp"
#include "src/moments/scatter_factor.hpp"

namespace tallfit {

/// What the factor must do for a target that the features fit closely.
enum class CloseFits {
  refined,  ///< It need only start a refinement. Its blur says if it can do no more.
  solved,   ///< It must give the solution and the residuals, which takes QR.
};

/// A factor of the float64 scatter in `moments`, which are those of `rows`. It takes QR of the rows
/// if they are few, or if nothing less will do. It adds its reads of the rows to `passes`.
Factor factor_of_rows(Peers& peers, Backend& backend, const Rows& rows, const MomentsData& moments,
                      CloseFits close_fits, Index& passes);

}  // namespace tallfit
