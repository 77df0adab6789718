#include "common/scratch.hpp"
#include "fixture.hpp"
#include "templates.h"

namespace kiln::test {
namespace {

TEST(CeedInlining, FunctionTemplatesAreInlined) {
  static int compiled_points = 0;
  const auto counted = [](void* context, CeedInt count, const CeedScalar* const* in,
                          CeedScalar* const* out) {
    compiled_points += count;
    return cubic(context, count, in, out);
  };
  const ScopedVariable at_any_size("KILN_FUSE", "always");
  Client c("/cpu/self");
  CeedElemRestriction points = c.stored(1, 3);
  CeedOperator op = c.with_fields(c.pointwise(counted, cubic_loc), {{"u", points}, {"v", points}});
  EXPECT_EQ(c.apply(op, {1, 2, 4}), (Numbers{2.5, 11, 70}));
  compiled_points = 0;
  EXPECT_EQ(c.apply(op, {-2, 0, 6}), (Numbers{-11, 0, 225}));
  EXPECT_EQ(compiled_points, 0);
}

}  // namespace
}  // namespace kiln::test
