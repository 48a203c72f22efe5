// The steepest curvature that a run's steps meet. A rate is stable below 2 over it.
#pragma once

#include <vector>

#include "kernels/common/walk.hpp"
#include "src/descent/landscape.hpp"
#include "src/descent/tracks.hpp"

namespace tallfit {

/// For each run, the largest eigenvalue of its scaled Hessian on the rows of `sample`, by at most
/// `iterations` of the power method. It approaches from below, and is 0 if the rows have no weight.
std::vector<double> steepest_curvatures(const Landscape& landscape, const Tracks& tracks,
                                        const Walk& sample, int iterations);

}  // namespace tallfit
