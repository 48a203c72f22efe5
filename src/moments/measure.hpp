// From rows to their moments: the census, the pilots, the pass and its correction.
#pragma once

#include "src/core/backend.hpp"
#include "src/core/call.hpp"
#include "src/moments/moments_data.hpp"

namespace tallfit {

/// Counts the rows and classes, and refuses bad weights and labels. There may be no rows.
Census sound_census(const Call& call, Backend& backend, const Rows& rows);
/// The same for a fit, which needs some.
Census checked_census(const Call& call, Backend& backend, const Rows& rows);

/// This rank's product type. Either all ranks narrow or none does. `solutions` is as in Workload.
DType product_for(const Call& call, const Backend& backend, const Rows& rows, const Census& census,
                  Precision precision, Index solutions = 1);

/// Class scatters are always float64.
MomentsData measure_moments(const Call& call, Backend& backend, const Rows& rows,
                            const Census& census, bool class_scatters = false,
                            DType product = DType::float64);

}  // namespace tallfit
