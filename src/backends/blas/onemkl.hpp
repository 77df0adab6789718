#pragma once
// What Kiln gives its oneMKL plug-in, which links nothing of Kiln's.
#include <cstdint>

#include "kiln/gemm.hpp"

namespace kiln::backend {

struct MklMatrices {
  void* values;
  std::int64_t leading;
  std::int64_t stride;
};

struct MklProduct {
  GemmShape shape;
  int count;
  double alpha;
  double beta;
  MklMatrices a, b, c;
};

}  // namespace kiln::backend

/// Queues the products on a `sycl::queue*`. The name changes with this file.
extern "C" [[gnu::visibility("default")]] void kiln_onemkl_gemm_1(
    void* queue, const kiln::backend::MklProduct& product);
