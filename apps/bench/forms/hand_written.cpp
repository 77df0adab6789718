#include "bench/forms/hand_written.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>

#include "embedded/bench.hpp"
#include "kiln/write_file.hpp"

namespace kiln::bench {
namespace {

// From ceed/types.h.
constexpr int as_stored = 0;
constexpr int as_gradient = 2;
constexpr int as_weight = 16;
constexpr int tetrahedron = 3 << 16 | 3;

/// By `Equation`.
constexpr std::array<const char*, 3> function_names{"poisson", "elasticity", "neo_hookean"};
constexpr std::array<int, 3> stored_numbers{6, 9, 16};

void run(std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  int status = 0;
  if (posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) != 0 ||
      waitpid(child, &status, 0) != child || status != 0) {
    throw Error(ErrorKind::unavailable,
                fmt::format("'{}' could not build the point functions for libCEED", command[0]));
  }
}

/// What the point functions store, as [number][cell][point]. By cell there is one point, of
/// weight 1.
std::vector<double> stored_data(const Body& body, bool by_cell) {
  const int points = by_cell ? 1 : body.points();
  const std::size_t count = std::size_t{1} * body.mesh.element_count() * points;
  std::vector<double> data(count * stored_numbers[static_cast<int>(body.equation)]);
  for (std::size_t i = 0; i < count; ++i) {
    const auto e = static_cast<std::int32_t>(i / points);
    const auto point = static_cast<int>(i % points);
    const Tensor map = body.jacobian(e, point), back = inverse(map);
    const double scale = (by_cell ? 1 : body.rule.weights[point]) * determinant(map) *
                         (body.equation == Equation::poisson ? 1 : shear_modulus);
    std::size_t at = i;
    const auto store = [&](double value) { data[std::exchange(at, at + count)] = value; };
    if (body.equation != Equation::elasticity) {
      const Tensor metric = product(back, transposed(back));
      for (const int k : {0, 1, 2, 4, 5, 8}) store(scale * metric[k]);
    }
    if (body.equation == Equation::poisson) continue;
    const Tensor deformation = body.deformation(back, e, point);
    for (const double entry : product(back, inverse(deformation))) store(std::sqrt(scale) * entry);
    if (body.equation == Equation::elasticity) continue;
    store(1 - first_modulus / shear_modulus * std::log(determinant(deformation)));
  }
  return data;
}

Handle basis_of(const CeedContext& ceed, const Body& body) {
  if (body.rule.cell == Shape::hexahedron) {
    return ceed.tensor_basis(3, body.components(), body.numbering.order, body.rule.line.size(),
                             false);
  }
  return ceed.create("CeedBasis", "H1", tetrahedron, body.components(), body.table.values.columns,
                     body.points(), body.table.values.entries.data(),
                     body.table.derivatives.entries.data(), static_cast<double*>(nullptr),
                     body.rule.weights.data());
}

}  // namespace

HandWritten::HandWritten(LibCeed libceed)
    : libceed_(std::move(libceed)), source_(folder_.path() + "/solids.h") {
  write_file(source_, fmt::format("#define RATIO {}\n{}", first_modulus / shear_modulus,
                                  embedded::solids_h));
  if (libceed_.is_on_gpu()) return;
  // QFunctions are static, so a file of pointers to them is compiled.
  std::string pointers = "#include \"solids.h\"\n";
  for (const char* name :
       {"poisson", "poisson_by_cell", "elasticity", "elasticity_by_cell", "neo_hookean"}) {
    pointers += fmt::format("void* const address_of_{0} = (void*){0};\n", name);
  }
  const std::string stem = folder_.path() + "/solids";
  write_file(stem + ".c", pointers);
  run({"cc", "-O3", "-march=native", "-ffp-contract=fast", "-fopenmp-simd", "-fPIC", "-shared",
       "-I" + libceed_.prefix + "/include", stem + ".c", "-o", stem + ".so"});
  compiled_.emplace("the point functions for libCEED", std::vector{stem + ".so"});
}

CeedBaseline HandWritten::baseline(const Body& body, std::span<const std::int64_t> box,
                                   std::span<const double> input) const {
  const Nodes nodes{body.numbering.element_nodes,
                    body.table.values.columns,
                    body.numbering.node_count,
                    body.components(),
                    {body.components(), 1}};
  CeedBaseline baseline(libceed_, nodes);
  const CeedContext& ceed = baseline.ceed();
  const Handle basis = basis_of(ceed, body);
  const int cells = body.mesh.element_count(),
            numbers = stored_numbers[static_cast<int>(body.equation)];
  const std::size_t size = std::size_t{1} * cells * body.points() * numbers;
  for (const bool by_cell : {false, true}) {
    // A CPU's back end would copy a cell's numbers to all its points.
    if (by_cell && (!body.is_affine() || !body.state.empty() || !libceed_.is_on_gpu())) break;
    const int points = by_cell ? 1 : body.points();
    const std::array<int, 3> strides{by_cell ? 0 : 1, cells * points, points};
    const Handle layout = ceed.create("CeedElemRestriction", "Strided", cells, body.points(),
                                      numbers, static_cast<std::ptrdiff_t>(size), strides.data());
    std::vector<double> on_host = stored_data(body, by_cell);
    on_host.resize(size);
    const Handle data = ceed.vector(on_host);
    const std::string name =
        function_names[static_cast<int>(body.equation)] + std::string(by_cell ? "_by_cell" : "");
    const auto make = [&](const Handle& restriction) {
      void* const address =
          compiled_ ? *static_cast<void**>(compiled_->symbol("address_of_" + name)) : nullptr;
      const Handle function =
          ceed.create("CeedQFunction", "Interior", 1, address, (source_ + ":" + name).c_str());
      ceed.call("CeedQFunctionAddInput", function.get(), "du", 3 * body.components(), as_gradient);
      ceed.call("CeedQFunctionAddInput", function.get(), "data", numbers, as_stored);
      if (by_cell) ceed.call("CeedQFunctionAddInput", function.get(), "weight", 1, as_weight);
      ceed.call("CeedQFunctionAddOutput", function.get(), "dv", 3 * body.components(), as_gradient);
      Handle op = ceed.operator_of(function);
      const auto set = [&](const char* field, void* map, void* functions, void* vector) {
        ceed.call("CeedOperatorSetField", op.get(), field, map, functions, vector);
      };
      for (const char* field : {"du", "dv"}) {
        set(field, restriction.get(), basis.get(), ceed.constant("CEED_VECTOR_ACTIVE"));
      }
      set("data", layout.get(), ceed.constant("CEED_BASIS_NONE"), data.get());
      if (by_cell) {
        set("weight", ceed.constant("CEED_ELEMRESTRICTION_NONE"), basis.get(),
            ceed.constant("CEED_VECTOR_NONE"));
      }
      return op;
    };
    baseline.add(by_cell ? "by cell" : "first use", by_first_use(nodes), input, make);
    if (!box.empty()) {
      baseline.add("lexicographic", lexicographic(nodes, body.numbering.order, box), input, make);
    }
  }
  return baseline;
}

}  // namespace kiln::bench
