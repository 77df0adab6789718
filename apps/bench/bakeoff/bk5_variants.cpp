#include "bench/bakeoff/bk5_variants.hpp"

#include "bench/measure/real_vectors.hpp"
#include "embedded/apps.hpp"
#include "kiln/gemm.hpp"

namespace kiln::bench {
namespace {

/// What both variants read.
struct Bk5Data {
  int elements = 0;
  int n = 0;  ///< Nodes along an edge.
  Memory derivative;
  Memory factors;
};

Bk5Data make_data(const Device& device, const Case& c) {
  constexpr int factors = 6;
  const Mesh& mesh = c.grid->data().mesh;
  const Basis basis(3, c.problem.order, c.problem.rule());
  const Restriction layout =
      Restriction::element_local(device, basis, mesh.element_count(), factors);
  const PointData data(layout, allocate_reals(device, layout.size(), c.options.precision));
  const Operator build({Source("bk5_factors.okl", embedded::bk5_factors_okl), "bk5_factors"},
                       {gradient(coordinates(device, mesh, basis.rule())), weight()},
                       {stored(data)});
  build.apply();
  return {mesh.element_count(), c.problem.order + 1,
          upload_reals(device, basis.derivative(), c.options.precision), data.values};
}

Kernel build_kernel(const Device& device, const Case& c, std::string_view name) {
  return device.build(Source("bk5_variants.okl", embedded::bk5_variants_okl), name,
                      {.defines = {{"real", scalar_name(c.options.precision)},
                                   {"THREADS", device.info().is_gpu ? 256 : 1}}});
}

/// The vendor's even where Kiln's own would be faster, since that is what the variant shows.
BatchedGemm vendors_gemm(const Device& device, const GemmShape& shape) {
  try {
    return {device, shape, GemmProvider::vendor};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable) throw;
    return {device, shape, GemmProvider::okl};
  }
}

/// Differentiation along one axis, as products with the derivative matrix. That is stored by rows,
/// so BLAS sees its transpose.
class Contraction {
 public:
  Contraction(const Device& device, const Bk5Data& data, int axis, bool transpose)
      : matrix_{data.derivative},
        is_first_axis_(axis == 0),
        block_(axis == 1 ? data.n * data.n : data.n * data.n * data.n),
        count_(axis == 1 ? data.elements * data.n : data.elements),
        gemm_(vendors_gemm(device, {.m = is_first_axis_ ? data.n : block_ / data.n,
                                    .n = is_first_axis_ ? block_ / data.n : data.n,
                                    .k = data.n,
                                    .transpose_a = is_first_axis_ && !transpose,
                                    .transpose_b = !is_first_axis_ && transpose,
                                    .type = data.derivative.element_type()})) {}

  [[nodiscard]] std::string provider() const { return gemm_.provider(); }

  void operator()(const Memory& from, double beta, const Memory& to) const {
    const MatrixBatch field{from, block_};
    gemm_(count_, 1, is_first_axis_ ? matrix_ : field, is_first_axis_ ? field : matrix_, beta,
          {to, block_});
  }

 private:
  MatrixBatch matrix_;
  bool is_first_axis_;
  int block_;
  int count_;
  BatchedGemm gemm_;
};

Bk5Variant by_gemm(const Device& device, const Case& c, const Bk5Data& data, const Memory& x,
                   const Memory& y) {
  const int nodes = c.problem.element_nodes();
  std::vector<Contraction> forward;
  std::vector<Contraction> back;
  std::vector<Memory> slopes;
  for (int axis = 0; axis < 3; ++axis) {
    forward.emplace_back(device, data, axis, false);
    back.emplace_back(device, data, axis, true);
    slopes.push_back(allocate_reals(device, static_cast<std::size_t>(data.elements) * nodes,
                                    c.options.precision));
  }
  const Kernel fluxes = build_kernel(device, c, "bk5_fluxes");
  return {.apply =
              [=] {
                for (int axis = 0; axis < 3; ++axis) forward[axis](x, 0, slopes[axis]);
                fluxes(data.elements, nodes, data.factors, slopes[0], slopes[1], slopes[2]);
                for (int axis = 0; axis < 3; ++axis) back[axis](slopes[axis], axis == 0 ? 0 : 1, y);
              },
          .setting = forward.front().provider()};
}

}  // namespace

Bk5Variant make_bk5_variant(const Device& device, const Case& c, const Memory& x, const Memory& y) {
  const Bk5Data data = make_data(device, c);
  if (c.variant == Variant::gemm) return by_gemm(device, c, data, x, y);
  const Kernel kernel = build_kernel(device, c, "generic_bk5");
  return {[=] { kernel(data.elements, data.n, data.derivative, data.factors, x, y); },
          kernel.resources()};
}

}  // namespace kiln::bench
