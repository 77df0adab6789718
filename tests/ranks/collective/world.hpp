#pragma once
// These tests run on all ranks at once. They never ASSERT, which would leave the others waiting.
#include <gtest/gtest.h>

#include "kiln/comm.hpp"
#include "kiln/device.hpp"

namespace kiln::test {

class OnRanks : public testing::Test {
 protected:
  Comm world = Comm::world();
  int rank = world.rank();
  int size = world.size();
  Device device = world.device();
};

}  // namespace kiln::test
