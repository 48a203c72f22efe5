#include "kernels/common/census.hpp"

#include <algorithm>
#include <iterator>

namespace tallfit {

void Census::append(const Census& later) {
  rows += later.rows;
  if (!bad_weight) bad_weight = later.bad_weight;
  if (std::ssize(classes) > kMaxClasses) return;

  std::vector<ClassSample> both;
  std::ranges::merge(classes, later.classes, std::back_inserter(both), {}, &ClassSample::label,
                     &ClassSample::label);
  classes.clear();
  for (const ClassSample& sample : both) {
    if (classes.empty() || classes.back().label != sample.label) classes.push_back(sample);
    for (int i = 0; i < ClassSample::kStrata; ++i) {
      classes.back().rows[i] = std::min(classes.back().rows[i], sample.rows[i]);
    }
  }
}

}  // namespace tallfit
