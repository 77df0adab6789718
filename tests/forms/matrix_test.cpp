// What a matrix stores, and what else it can give.

#include <algorithm>

#include "fixtures.hpp"
#include "form/scalar.hpp"
#include "kiln/cache.hpp"
#include "kiln/fem/meshes.hpp"

namespace kiln::test {
namespace {

Form poisson(const FunctionSpace& space) {
  return inner(grad(trial(space)), grad(fe::test(space))) * dx;
}

Form elasticity(const FunctionSpace& space, const Expr& mu, const Expr& lambda) {
  const Expr u = trial(space), v = fe::test(space);
  return (2 * mu * inner(sym(grad(u)), sym(grad(v))) + lambda * div(u) * div(v)) * dx;
}

Form stokes(const FunctionSpace& space) {
  const std::vector<Expr> u = trials(space), v = tests(space);
  return (inner(grad(u[0]), grad(v[0])) - u[1] * div(v[0]) - v[1] * div(u[0])) * dx;
}

Function small_displacement(const FunctionSpace& space) {
  Function u(space);
  u.interpolate(0.05 * smooth_field(space.mesh(), space.shape()));
  return u;
}

Form hessian(const Form& energy, const Function& u) { return derivative(derivative(energy, u), u); }

testing::AssertionResult says(const Matrix& matrix, std::string_view words) {
  const std::string text = matrix.explain();
  return text.find(words) != std::string::npos ? testing::AssertionSuccess()
                                               : testing::AssertionFailure() << text;
}

std::vector<double> sparse_product(const Sparse& a, const std::vector<double>& x) {
  std::vector<double> y(a.row_count());
  for (std::int32_t row = 0; row < a.row_count(); ++row) {
    a.for_row(row, [&](std::int32_t column, double value) { y[row] += value * x.at(column); });
  }
  return y;
}

/// The operator, its entries and its diagonal all agree with the form's action.
void expect_consistent(const Matrix& a) {
  const Function x = random_function(a.trial_space());
  const std::vector<double> expected = entries(action(a.form(), x));
  EXPECT_LT(distance(product(a, x), expected), 1e-12);
  const Sparse sparse = a.sparse();
  EXPECT_LT(distance(sparse_product(sparse, x.values().download()), expected), 1e-12);
  if (a.test_space() != a.trial_space()) return;
  std::vector<double> diagonal(sparse.row_count());
  for (std::int32_t row = 0; row < sparse.row_count(); ++row) {
    sparse.for_row(row, [&](std::int32_t column, double value) {
      diagonal[row] += column == row ? value : 0;
    });
  }
  a.diagonal(x.values());
  EXPECT_LT(distance(x.values().download(), diagonal), 1e-12);
}

TEST(Matrices, StoreWhatIsCheapest) {
  const Mesh tetrahedra = shuffled_mesh(Cells::tetrahedra, 2),
             bent = shuffled_mesh(Cells::hexahedra, 2, Warp::distorted);
  const Mesh sheared = fe::box(2, 2, 2, Shape::hexahedron).moved([](const Position& p) {
    return Position{p[0] + 0.3 * p[1], p[1], p[2] + 0.1 * p[0]};
  });
  EXPECT_TRUE(says(Matrix(poisson(on_cpu(tetrahedra, {lagrange(2)}))),
                   "4 points each\n  stores 6 numbers a cell and 0 a point"));
  EXPECT_TRUE(says(Matrix(poisson(on_cpu(sheared, {lagrange(3, {3})}))),
                   "64 points each\n  stores 6 numbers a cell and 0 a point"));
  EXPECT_TRUE(says(Matrix(poisson(on_cpu(bent, {lagrange(3)}))),
                   "64 points each\n  stores 0 numbers a cell and 6 a point"));
  EXPECT_TRUE(says(Matrix(poisson(on_cpu(sheared, {lagrange(3, {3})})), {Storage::linearisation}),
                   "0 numbers a cell and 6 a point"));
  const Constant mu(1), lambda(2);
  EXPECT_TRUE(says(Matrix(elasticity(on_cpu(tetrahedra, {lagrange(2, {3})}), mu, lambda)),
                   "10 numbers a cell and 0 a point"));
  const FunctionSpace solid = on_cpu(bent, {lagrange(2, {3})});
  EXPECT_TRUE(says(Matrix(elasticity(solid, mu, lambda)), "0 numbers a cell and 10 a point"));
  const Function u = small_displacement(solid);
  const Form jacobian = hessian(neo_hookean_energy(u, mu, lambda), u);
  EXPECT_TRUE(says(Matrix(jacobian, {Storage::linearisation}), "45 a point"));
  EXPECT_TRUE(says(Matrix(jacobian), "21 a point"));
}

TEST(Matrices, AgreeWithTheirActionsOnAllCells) {
  for (const Cells cells : all_cells()) {
    SCOPED_TRACE(name_of(cells));
    const Mesh mesh = shuffled_mesh(cells, 2, Warp::distorted);
    const int d = mesh.dimension();
    const Expr k = fe::by_material(mesh, {{"left", 3}}, 1), n = fe::facet_normal(mesh);
    for (const fe::ElementKind& kind : {discontinuous(1), lagrange(2)}) {
      const FunctionSpace space = on_cpu(mesh, {kind});
      const Expr u = trial(space), v = fe::test(space);
      const Form a =
          interior_penalty(u, v, mesh, 10) + k * Dx(u, 0) * v * dx("right") + u * v * ds("xmax");
      for (const Storage storage : {Storage::automatic, Storage::nothing})
        expect_consistent(Matrix(a, {storage}));
    }
    expect_consistent(Matrix(stokes(on_cpu(mesh, {lagrange(2, {d}), lagrange(1)}))));
    if (!has_vector_families(cells)) continue;
    const FunctionSpace edges = on_cpu(mesh, {fe::nedelec(2)}),
                        fluxes = on_cpu(mesh, {fe::raviart_thomas(1)});
    const Expr e = trial(edges), w = fe::test(edges), q = fe::test(fluxes);
    expect_consistent(Matrix(k * inner(curl(e), curl(w)) * dx + dot(jump(e), jump(w)) * dS));
    expect_consistent(Matrix(inner(grad(e), grad(q)) * dx + dot(e, n) * div(q) * ds));
  }
}

TEST(Matrices, TreatTheStraightCellsOfACurvedMeshApart) {
  const Mesh mesh = fe::box(50, 50).quadratic().moved([](const Position& p) {
    return Position{p[0], p[1] + (p[1] == 1 ? 0.01 * p[0] * p[0] : 0), 0};
  });
  const FunctionSpace space = on_cpu(mesh, {lagrange(2)});
  const Matrix a(poisson(space), {.engine = {.tuning = {.schedule = Schedule::unfused}}});
  EXPECT_TRUE(says(a, "4900 cells (affine triangle), 3 points"));
  EXPECT_TRUE(says(a, "100 cells (triangle)"));
  const Function x = random_function(space);
  EXPECT_LT(distance(product(a, x), entries(action(a.form(), x))), 1e-12);
}

TEST(Matrices, GivePointBlocksWithTermsOnFaces) {
  for (const Cells cells : {Cells::mixed_flat, Cells::hexahedra}) {
    const Mesh mesh = shuffled_mesh(cells, 2, Warp::distorted);
    const int d = mesh.dimension();
    const FunctionSpace space = on_cpu(mesh, {lagrange(2, {d})});
    const Expr u = trial(space), v = fe::test(space), n = fe::facet_normal(mesh);
    const Matrix a(elasticity(space, 1, 2) + dot(u, n) * dot(v, n) * ds +
                   dot(grad(u) * n, v) * ds("xmin"));
    const Sparse sparse = a.sparse();
    std::vector<double> expected(space.vector_size() * d);
    for (std::int32_t row = 0; row < sparse.row_count(); ++row) {
      sparse.for_row(row, [&](std::int32_t column, double value) {
        if (column / d == row / d) expected[row * d + column % d] = value;
      });
    }
    const auto blocks = space.device().allocate<double>(expected.size());
    a.engine().point_block_diagonal(blocks);
    EXPECT_LT(distance(blocks.download(), expected), 1e-13);
  }
}

TEST(Matrices, GiveTransposesBlocksAndOtherOrders) {
  const Mesh mesh = shuffled_mesh(Cells::triangles, 3, Warp::distorted);
  const FunctionSpace mixed = on_cpu(mesh, {lagrange(2, {2}), lagrange(1)});
  const Matrix whole(stokes(mixed)), gradient = whole.block(0, 1);
  EXPECT_TRUE(whole.is_symmetric());
  EXPECT_FALSE(gradient.is_symmetric());
  const Function p = random_function(gradient.trial_space()),
                 u = random_function(gradient.test_space());
  EXPECT_NEAR(dot_of(product(gradient, p), u), number(-p * div(u) * dx), 1e-13);
  EXPECT_LT(distance(product(gradient.transposed(), u), product(whole.block(1, 0), u)), 1e-14);
  EXPECT_EQ(largest(product(whole.block(1, 1), p)), 0);
  EXPECT_EQ(largest(entries(0 * fe::test(p.space()) * dx)), 0);

  const FunctionSpace fine = on_cpu(mesh, {lagrange(3)});
  EXPECT_FALSE(Matrix(Dx(trial(fine), 0) * fe::test(fine) * dx).is_symmetric());
  const Matrix coarse = Matrix(poisson(fine)).on(p.space(), p.space());
  EXPECT_TRUE(says(coarse, " 1 points each"));
  EXPECT_NEAR(dot_of(product(coarse, p), p), number(inner(grad(p), grad(p)) * dx), 1e-12);
}

TEST(Matrices, KeepTheirValuesUntilTheyAreUpdated) {
  const FunctionSpace space = on_cpu(shuffled_mesh(Cells::mixed_flat, 2), {lagrange(2)});
  const Function k(space), x = random_function(space);
  const Constant c(1);
  const std::vector<double> plain = product(Matrix(poisson(space)), x);
  for (const Storage storage : {Storage::automatic, Storage::linearisation, Storage::nothing}) {
    k.interpolate(1);
    c.set(1);
    const Matrix a(c * k * poisson(space), {storage});
    k.interpolate(4);
    c.set(0.5);
    EXPECT_LT(distance(product(a, x), plain), 1e-13);
    a.update();
    EXPECT_LT(distance(product(a, x), product(Matrix(2 * poisson(space)), x)), 1e-13);
  }
}

TEST(Matrices, KeepTheUntakenBranchOut) {
  const auto [mesh, x, n, one] = OnCpu(fe::box(2, 2));
  const FunctionSpace space = on_cpu(mesh, {lagrange(1)});
  const Function ones(space);
  ones.interpolate(1);
  const Expr u = trial(space), v = fe::test(space), root = sqrt(x[0] - 0.5);
  const Form a = conditional(x[0] > 0.5, root * (root * u * v), 0) * dx;
  for (const Storage storage : {Storage::linearisation, Storage::intermediates}) {
    EXPECT_NEAR(dot_of(product(Matrix(a, {storage}), ones), ones), 0.125, 1e-15);
  }
}

TEST(Matrices, HaveTheSameTextWhateverElseWasMade) {
  const FunctionSpace space = on_cpu(fe::box(2, 2), {lagrange(1)});
  const auto text = [&](const std::array<int, 3>& order) {
    const std::array constants{Constant(1), Constant(2), Constant(3)};
    const std::array functions{Function(space), Function(space), Function(space)};
    const auto term = [&](int i) { return constants.at(order.at(i)) * functions.at(order.at(i)); };
    const Expr unused = term(2) * term(1) + term(0);
    const Form a = (term(0) * term(1) + exp(term(0)) * term(2)) * poisson(space);
    return Matrix(a, {Storage::nothing}).engine().function().source.text;
  };
  std::array order{0, 1, 2};
  const std::string first = text(order);
  while (std::ranges::next_permutation(order).found) EXPECT_EQ(text(order), first);
}

TEST(Derivatives, ByConstantsAndByTheShapeMatchDifferences) {
  for (const Cells cells : {Cells::mixed_flat, Cells::tetrahedra}) {
    const Mesh mesh = shuffled_mesh(cells, 2, Warp::curved);
    const int d = mesh.dimension();
    const Constant c(0.8);
    // The velocity is quadratic, so that the mesh's own nodes follow it exactly.
    const auto functional = [&](double step) {
      const auto velocity = [](const auto& p) {
        return std::array{p[0] * p[1], p[0] * p[0] - p[1], 0.5 * p[0]};
      };
      const Mesh moved = mesh.moved([&](Position p) {
        const Position by = velocity(p);
        for (int axis = 0; axis < d; ++axis) p.at(axis) += step * by.at(axis);
        return p;
      });
      const Expr x = spatial_coordinate(moved), n = fe::facet_normal(moved);
      const std::vector<Expr> w = split(random_function(
          on_cpu(moved, {discontinuous(2), fe::nedelec(1), fe::raviart_thomas(1)})));
      const Form form = (sin(c * x[0]) * inner(grad(w[0]), w[1]) + inner(curl(w[1]), curl(w[1])) +
                         div(w[2]) * w[2][0]) *
                            dx +
                        c * dot(grad(w[0]), n) * x[1] * ds + pow(jump(w[1], n), 2) * dS;
      const Function direction(on_cpu(moved, {lagrange(2, {d})}));
      const std::array by = velocity(x);
      direction.interpolate(fe::as_vector({by.begin(), by.begin() + d}));
      const std::vector<double> forces = entries(derivative(form, x, fe::test(direction.space())));
      return std::array{number(form), dot_of(forces, direction), number(derivative(form, c))};
    };
    const std::array here = functional(0);
    EXPECT_NEAR((functional(1e-5)[0] - functional(-1e-5)[0]) / 2e-5 / here[1], 1, 1e-7);
    c.set(0.8 + 1e-4);
    const double ahead = functional(0)[0];
    c.set(0.8 - 1e-4);
    EXPECT_NEAR((ahead - functional(0)[0]) / 2e-4 / here[2], 1, 1e-6);
  }
}

class Kernels : public DeviceTest {
 protected:
  /// The form is one kernel for each part, and agrees with the CPU's prebuilt steps.
  void expect_fused(const Mesh& mesh, const std::vector<fe::ElementKind>& fields,
                    const std::function<Form(const FunctionSpace&)>& form) {
    const FunctionSpace space(mesh, fields, {.device = device()}), plain = on_cpu(mesh, fields);
    const Matrix a(form(space));
    for (const Operator& part : a.engine().parts())
      EXPECT_NE(part.tuning().schedule, Schedule::unfused);
    const std::vector<double> expected = entries(action(form(plain), random_function(plain)));
    EXPECT_LT(distance(product(a, random_function(space)), expected), 1e-12);
  }
};
KILN_ON_EVERY_BACKEND(Kernels);

TEST_P(Kernels, FuseSolidsFlowsAndFields) {
  const Mesh tetrahedra = shuffled_mesh(Cells::tetrahedra, 2),
             hexahedra = shuffled_mesh(Cells::hexahedra, 2, Warp::distorted);
  expect_fused(tetrahedra, {lagrange(2, {3})}, [](const FunctionSpace& space) {
    return elasticity(space, Constant(1), Constant(2));
  });
  expect_fused(hexahedra, {lagrange(2, {3})}, [](const FunctionSpace& space) {
    const Function u = small_displacement(space);
    return hessian(neo_hookean_energy(u, 1.1, 2.3), u);
  });
  expect_fused(tetrahedra, {lagrange(2, {3}), lagrange(1)}, stokes);
  expect_fused(tetrahedra, {fe::nedelec(2)}, [](const FunctionSpace& space) {
    return inner(curl(trial(space)), curl(fe::test(space))) * dx;
  });
}

TEST_P(Kernels, FuseInteriorPenaltiesInOneLaunchForEachMeasure) {
  for (const Cells cells : {Cells::tetrahedra, Cells::hexahedra}) {
    const Mesh mesh = shuffled_mesh(cells, 2, Warp::distorted);
    const auto form = [&](const FunctionSpace& space) {
      return interior_penalty(trial(space), fe::test(space), mesh, 10);
    };
    EXPECT_EQ(Matrix(form(on_cpu(mesh, {discontinuous(1)}))).engine().parts().size(), 3);
    expect_fused(mesh, {discontinuous(1)}, form);
  }
}

TEST_P(Kernels, HaveEveryFunction) {
  const FunctionSpace space(fe::box(1, 1), lagrange(1), {.device = device()});
  const Function x(space);
  x.interpolate(0.3);
  Expr sum;
  double expected = 0;
  for (const form::MathFunction& function : form::math_functions()) {
    const double shift = function.name == "acosh" ? 1 : 0;
    std::vector<Expr> arguments{x + shift, x * x + 0.1};
    arguments.resize(function.arguments);
    if (function.name == "jn" || function.name == "yn") arguments[0] = 2;
    sum = sum + call(function.name, arguments);
    expected += function.evaluate(as_number(arguments[0]).value_or(0.3 + shift), 0.19);
  }
  EXPECT_NEAR(number(sum * dx, fused(device())), expected, 1e-12);
}

TEST_P(Kernels, TakeNewNumbersWithNoBuildInSinglePrecisionToo) {
  // Far from the origin, where single precision could not hold the coordinates.
  const Mesh mesh = shuffled_mesh(Cells::quadrilaterals, 2, Warp::distorted).moved([](Position p) {
    return Position{p[0] + 1e5, p[1], 0};
  });
  const FunctionSpace space(mesh, lagrange(2), {.device = device()});
  const Function x = random_function(space);
  const std::vector<double> values = x.values().download();
  const Buffer<float> from = device().upload(std::vector<float>(values.begin(), values.end())),
                      to = device().allocate<float>(values.size());
  fe::AssembleOptions options = fused(device(), Storage::nothing);
  options.engine.precision = Precision::fp32;
  std::size_t builds = 0;
  for (const double number : {1.0, 7.0}) {
    const Form a =
        exp(Constant(number)) * fe::by_material(mesh, {{"left", 2 + number}}, 1) * poisson(space);
    Matrix(a, options).apply(from, to);
    const std::vector<float> result = to.download();
    EXPECT_LT(distance({result.begin(), result.end()}, entries(action(a, x))), 1e-5);
    if (builds == 0) builds = compilation_count() + 1;
  }
  EXPECT_EQ(compilation_count() + 1, builds);
}

}  // namespace
}  // namespace kiln::test
