// Runs a check in every instruction set that this machine has.
#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cstdint>

#include "tallfit/tallfit.hpp"

namespace tallfit::test {

template <class Body>
void for_each_instruction_set(Body body) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    Context context({.device = Device::cpu(), .threads = 2});
    body(context);
    hwy::SetSupportedTargetsForTest(0);
  }
}

}  // namespace tallfit::test
