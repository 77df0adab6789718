// Threads, each with a Ceed of its own, that add into one array.
#include <barrier>
#include <thread>

#include "fixture.hpp"

namespace kiln::test {
namespace {

constexpr CeedInt size = 20000, threads = 3, rounds = 150;

/// What one thread has. Every way of adding gives each entry of `y` 2 more.
struct Share {
  explicit Share(double* array) : c("/cpu/self"), y(c.blank(size)) {
    std::vector<CeedInt> offsets(std::size_t{2} * size);
    for (CeedInt i = 0; i < 2 * size; ++i) offsets[i] = i % size;
    map = c.indexed(offsets, 2, size);
    one_block = c.make<CeedElemRestriction>(CeedElemRestrictionCreateBlocked, size, 2, size, 1, 1,
                                            size, CEED_MEM_HOST, CEED_COPY_VALUES, offsets.data());
    CeedVectorSetArray(y, CEED_MEM_HOST, CEED_USE_POINTER, array);
    auto* identity =
        c.make<CeedQFunction>(CeedQFunctionCreateIdentity, 1, CEED_EVAL_INTERP, CEED_EVAL_INTERP);
    auto* basis =
        c.make<CeedBasis>(CeedBasisCreateTensorH1Lagrange, 1, 1, 2, 2, CEED_GAUSS_LOBATTO);
    active = c.with_fields(identity, {{"input", map, basis}, {"output", map, basis}});
    passive = c.with_fields(identity, {{"input", map, basis}, {"output", map, basis, y}});
  }

  void add(int way) {
    if (way == 0) CeedOperatorApplyAdd(active, x, y, nullptr);
    if (way == 1) CeedOperatorApplyAdd(passive, x, CEED_VECTOR_NONE, nullptr);
    if (way == 2) CeedOperatorLinearAssembleAddDiagonal(active, y, nullptr);
    if (way == 3) CeedElemRestrictionApply(map, CEED_TRANSPOSE, by_element, y, nullptr);
    if (way == 4)
      CeedElemRestrictionApplyBlock(one_block, 0, CEED_TRANSPOSE, by_element, y, nullptr);
  }

  Client c;
  CeedVector y, x = c.vector(Numbers(size, 1)),
                by_element = c.vector(Numbers(std::size_t{2} * size, 1));
  CeedElemRestriction map = nullptr, one_block = nullptr;
  CeedOperator active = nullptr, passive = nullptr;
};

TEST(CeedThreads, NoSumIsLost) {
  Numbers array(size);
  std::barrier start(threads);
  std::vector<std::jthread> all;
  all.reserve(threads);
  for (int t = 0; t < threads; ++t) {
    all.emplace_back([&, t] {
      Share share(array.data());
      for (int round = 0; round < rounds; ++round) {
        if (round == 5) start.arrive_and_wait();  // All kernels are built.
        share.add((round + t) % 5);
      }
    });
  }
  all.clear();
  EXPECT_TRUE(near(array, Numbers(size, 2 * threads * rounds)));
}

}  // namespace
}  // namespace kiln::test
