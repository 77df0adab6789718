// Iterations and times of fe::solve and fe::eigenpairs on the unit cube or square:
//
//   bench_systems PROBLEM CELLS [ORDER [NUMBER [SOLVER]]]
//
// NUMBER is a Reynolds or Peclet number, or a mass term. SOLVER is iterative (the default), direct,
// minres or automatic. A name that ends in 2 is on triangles. For CELLS, a Gmsh file may stand.
#include <cmath>
#include <cstdio>
#include <kiln/fe.hpp>
#include <map>

namespace {

using namespace kiln::fe;

struct Case {
  Mesh mesh;
  int order;
  double number;
  SolverOptions options;
  int dimension = mesh.dimension();
  Expr x = spatial_coordinate(mesh);

  /// The first `dimension` entries.
  [[nodiscard]] Expr vector(std::vector<Expr> entries) const {
    entries.resize(dimension);
    return as_vector(entries);
  }
};

void print(const FunctionSpace& space, const Report& report) {
  std::printf("%lld unknowns, %s: %lld iterations, %d of Newton; set-up %.3f s, solve %.3f s\n",
              static_cast<long long>(space.size()), report.method.c_str(),
              static_cast<long long>(report.iterations), report.newton_iterations,
              report.setup_seconds, report.solve_seconds);
}

/// Also gives the fall of the true residual's 2-norm, in the form's own units.
void run(const Case& data, const Form& a, const Form& load, const Conditions& conditions) {
  const LinearProblem problem(a == load, conditions, data.options);
  const Solution u = problem.solve();
  print(u.space(), u.report());
  const OwnedOperator owned(problem.matrix(), problem.constraints().fixed());
  const auto residual = [&](const Function& w) {
    const kiln::Buffer<double> r = assemble(load - action(a, w));
    std::vector<double> values = r.download();
    for (const std::int32_t entry : problem.constraints().fixed()) values[entry] = 0;
    double square = 0;
    for (const std::int32_t entry : owned.layout().owned) square += values[entry] * values[entry];
    return std::sqrt(data.mesh.comm().sum(square));
  };
  const Function start(u.space());
  problem.constraints().impose(start.values());
  const double first = residual(start);
  std::printf("  the true residual fell to %.1e\n", residual(u) / first);
}

/// A cavity with a smooth lid. It is Stokes's if the number is 0.
void flow(const Case& data) {
  const FunctionSpace space(data.mesh,
                            {lagrange(data.order, {data.dimension}), lagrange(data.order - 1)});
  const Expr &x = data.x, v = tests(space)[0], q = tests(space)[1];
  const Expr bump = 4 * x[0] * (1 - x[0]) * (data.dimension == 3 ? 4 * x[2] * (1 - x[2]) : 1);
  const Conditions walls{{space.sub(0), 0}, {space.sub(0), data.vector({bump}), "ymax"}};
  const auto stokes = [&](const Expr& u, const Expr& p) {
    return (inner(grad(u), grad(v)) - p * div(v) - q * div(u)) * dx;
  };
  if (data.number == 0)
    return run(data, stokes(trials(space)[0], trials(space)[1]), x[0] * v[1] * dx, walls);
  const Function w(space);
  const Expr u = w.sub(0);
  const Form f = stokes(u, w.sub(1)) + Constant(data.number) * dot(grad(u) * u, v) * dx;
  print(space, solve(f == 0, w, walls, data.options));
}

void darcy(const Case& data) {
  const FunctionSpace space(data.mesh, {raviart_thomas(data.order), discontinuous(data.order - 1)});
  const Expr s = trials(space)[0], p = trials(space)[1], t = tests(space)[0], q = tests(space)[1];
  run(data, (dot(s, t) + p * div(t) + q * div(s)) * dx, data.x[0] * q * dx,
      Dirichlet(space.sub(0), 0, "xmin"));
}

void de_rham(const Case& data, bool is_curl) {
  const FunctionSpace space(data.mesh, is_curl ? nedelec(data.order) : raviart_thomas(data.order));
  const Expr &x = data.x, u = trial(space), v = test(space);
  const Expr stiff = is_curl ? inner(curl(u), curl(v)) : div(u) * div(v);
  run(data, (stiff + Constant(data.number) * dot(u, v)) * dx,
      dot(data.vector({sin(3 * x[1]) + x[0], x[0] * x[0], 1}), v) * dx, Dirichlet(space, 0));
}

void upwind(const Case& data) {
  const FunctionSpace space(data.mesh, discontinuous(data.order));
  const Expr &x = data.x, u = trial(space), v = test(space), wind = data.vector({-x[1], x[0], 0.3});
  const Expr out = max(dot(wind, facet_normal(data.mesh)), 0);
  run(data, -u * dot(wind, grad(v)) * dx + jump(out * u) * jump(v) * dS + out * u * v * ds, v * dx,
      {});
}

/// A wind that goes round and round.
void supg(const Case& data) {
  const FunctionSpace space(data.mesh, lagrange(data.order));
  const Expr &x = data.x, u = trial(space), v = test(space),
             h = cell_diameter(data.mesh) / data.order;
  const Expr wind = data.vector(
      {4 * (2 * x[1] - 1) * x[0] * (1 - x[0]), -4 * (2 * x[0] - 1) * x[1] * (1 - x[1])});
  const Expr k = Constant(1 / data.number);
  const Expr weighted = v + dot(wind, grad(v)) / (2 * sqrt(dot(wind, wind)) / h + 12 * k / (h * h));
  run(data, (k * dot(grad(u), grad(v)) + dot(wind, grad(u)) * weighted) * dx, x[0] * weighted * dx,
      Dirichlet(space, 0));
}

Form steel(const FunctionSpace& space) {
  const Expr u = trial(space), v = test(space);
  return (160e9 * inner(sym(grad(u)), sym(grad(v))) + 120e9 * div(u) * div(v)) * dx;
}

/// Clamped on "xmin", under its own weight.
void solid(const Case& data) {
  const FunctionSpace space(data.mesh, lagrange(data.order, {data.dimension}));
  run(data, steel(space), -76500 * test(space)[1] * dx, Dirichlet(space, 0, "xmin"));
}

/// A cantilever is 20 times as long as it is wide.
Mesh mesh_for(const std::string& name, const std::string& cells, bool is_flat) {
  if (cells.ends_with(".msh")) return read_mesh(cells);
  const int n = std::stoi(cells), length = name == "solid" ? 20 : 1;
  Mesh unit = is_flat ? box(length * n, n) : box(length * n, n, n);
  if (length == 1) return unit;
  return unit.moved([&](const kiln::Position& p) {
    return kiln::Position{length * p[0], p[1], p[2]};
  });
}

/// Ten of a steel block, which is clamped unless the number is 0.
void modes(const Case& data) {
  const FunctionSpace space(data.mesh, lagrange(data.order, {data.dimension}));
  const Form m = 7800 * dot(trial(space), test(space)) * dx;
  const Conditions clamp = data.number == 0 ? Conditions() : Dirichlet(space, 0, "xmin");
  const Eigenpairs found = eigenpairs(steel(space), m, 10, clamp, data.options);
  print(space, found.report);
  std::printf("  from %.10g to %.10g\n", found.values.front(), found.values.back());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto word = [&](std::size_t k, const char* usual) {
    return k < words.size() ? words[k] : usual;
  };
  const std::map<std::string, void (*)(const Case&)> problems{
      {"flow", flow},
      {"darcy", darcy},
      {"upwind", upwind},
      {"supg", supg},
      {"solid", solid},
      {"modes", modes},
      {"curl", [](const Case& data) { de_rham(data, true); }},
      {"div", [](const Case& data) { de_rham(data, false); }}};
  const std::map<std::string, Solver> solvers{{"iterative", Solver::iterative},
                                              {"direct", Solver::direct},
                                              {"minres", Solver::minres},
                                              {"automatic", Solver::automatic}};
  std::string name = word(0, "flow");
  const bool is_flat = name.ends_with('2');
  if (is_flat) name.pop_back();
  problems.at(name)({mesh_for(name, word(1, "8"), is_flat),
                     std::stoi(word(2, "2")),
                     std::stod(word(3, "1")),
                     {.rtol = 1e-8, .solver = solvers.at(word(4, "iterative"))}});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
