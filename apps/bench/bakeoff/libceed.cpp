#include "bench/bakeoff/libceed.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "bench/bakeoff/child_process.hpp"
#include "bench/measure/check.hpp"
#include "kiln/error.hpp"

namespace kiln::bench {
namespace {

// The values of libCEED's enumerations, from ceed/types.h.
constexpr int host_memory = 0;
constexpr int copy_values = 0;
constexpr int gauss_points = 0;
constexpr int lobatto_points = 1;

/// A libCEED object. The library counts references, so these may be destroyed in any order.
using Handle = std::shared_ptr<void>;

/// A libCEED context, with calls that throw its error messages.
class Context {
 public:
  explicit Context(const LibCeed& libceed) : library_(libceed.library) {
    void* ceed = nullptr;
    if (library_.call("CeedInit", libceed.resource.c_str(), &ceed) != 0) {
      throw Error(ErrorKind::unavailable,
                  fmt::format("libCEED cannot use {}: {}", libceed.resource, message(ceed)));
    }
    ceed_ = own("Ceed", ceed);
    // The folder that was compiled into the library is wrong once the installation has moved.
    call("CeedAddJitSourceRoot", ceed, (libceed.prefix + "/include/").c_str());
  }

  template <class... Arguments>
  void call(const std::string& function, Arguments... arguments) const {
    if (library_.call(function, arguments...) != 0) {
      throw Error(ErrorKind::device, fmt::format("libCEED failed: {}", message(ceed_.get())));
    }
  }

  /// Calls `{type}Create{form}`.
  template <class... Arguments>
  [[nodiscard]] Handle create(const std::string& type, const char* form,
                              Arguments... arguments) const {
    void* object = nullptr;
    call(type + "Create" + form, ceed_.get(), arguments..., &object);
    return own(type, object);
  }

  /// A handle such as CEED_VECTOR_ACTIVE.
  [[nodiscard]] void* constant(const std::string& name) const {
    return *static_cast<void**>(library_.symbol(name));
  }

  [[nodiscard]] Handle vector(std::size_t size) const {
    return create("CeedVector", "", static_cast<std::ptrdiff_t>(size));
  }

  [[nodiscard]] Handle vector(std::span<const double> values) const {
    Handle result = vector(values.size());
    call("CeedVectorSetArray", result.get(), host_memory, copy_values, values.data());
    return result;
  }

  [[nodiscard]] Handle restriction(int element_size, int components, std::int64_t component_stride,
                                   std::size_t size, std::span<const std::int32_t> offsets) const {
    return create("CeedElemRestriction", "", static_cast<int>(offsets.size() / element_size),
                  element_size, components, static_cast<int>(component_stride),
                  static_cast<std::ptrdiff_t>(size), host_memory, copy_values, offsets.data());
  }

  [[nodiscard]] Handle basis(const Problem& problem, int components, int order) const {
    return create("CeedBasis", "TensorH1Lagrange", problem.dimension, components, order + 1,
                  problem.points_1d(), problem.is_collocated() ? lobatto_points : gauss_points);
  }

  [[nodiscard]] Handle gallery_operator(const std::string& name) const {
    void* const none = constant("CEED_QFUNCTION_NONE");
    return create("CeedOperator", "", create("CeedQFunction", "InteriorByName", name.c_str()).get(),
                  none, none);
  }

  void apply(const Handle& op, const Handle& input, const Handle& output) const {
    call("CeedOperatorApply", op.get(), input.get(), output.get(),
         constant("CEED_REQUEST_IMMEDIATE"));
  }

  [[nodiscard]] const Library& library() const { return library_; }

 private:
  [[nodiscard]] Handle own(const std::string& type, void* object) const {
    const auto destroy = reinterpret_cast<int (*)(void**)>(library_.symbol(type + "Destroy"));
    return {object, [destroy](void* handle) { destroy(&handle); }};
  }

  [[nodiscard]] std::string message(void* ceed) const {
    const char* text = "no reason given";
    if (ceed != nullptr) library_.call("CeedGetErrorMessage", ceed, &text);
    return text;
  }

  Library library_;
  Handle ceed_;
};

/// The geometric factors at every point, computed by libCEED and stored in its own layout.
struct PointData {
  Handle restriction;
  Handle values;
};

PointData build_point_data(const Context& ceed, const Problem& problem, const Mesh& mesh) {
  const int dimension = problem.dimension;
  const std::size_t size = static_cast<std::size_t>(mesh.element_count()) *
                           problem.element_points() * problem.values_per_point();
  PointData data{
      ceed.create("CeedElemRestriction", "Strided", mesh.element_count(), problem.element_points(),
                  problem.values_per_point(), static_cast<std::ptrdiff_t>(size),
                  ceed.library().symbol("CEED_STRIDES_BACKEND")),
      ceed.vector(size)};
  std::vector<std::int32_t> offsets(mesh.element_nodes().begin(), mesh.element_nodes().end());
  for (std::int32_t& offset : offsets) offset *= dimension;
  const Handle nodes =
      ceed.restriction(mesh.nodes_per_element(), dimension, 1, mesh.coordinates().size(), offsets);
  const Handle basis = ceed.basis(problem, dimension, mesh.geometry_order());
  const Handle op = ceed.gallery_operator(
      fmt::format("{}{}DBuild", problem.has_stiffness() ? "Poisson" : "Mass", dimension));
  void* const active = ceed.constant("CEED_VECTOR_ACTIVE");
  ceed.call("CeedOperatorSetField", op.get(), "dx", nodes.get(), basis.get(), active);
  ceed.call("CeedOperatorSetField", op.get(), "weights", ceed.constant("CEED_ELEMRESTRICTION_NONE"),
            basis.get(), ceed.constant("CEED_VECTOR_NONE"));
  ceed.call("CeedOperatorSetField", op.get(), "qdata", data.restriction.get(),
            ceed.constant("CEED_BASIS_NONE"), active);
  ceed.apply(op, ceed.vector(mesh.coordinates()), data.values);
  return data;
}

/// For each of Kiln's nodes, its number in another order.
using Renumbering = std::vector<std::int32_t>;

Renumbering by_first_use(const Discretisation& discretisation) {
  Renumbering number(discretisation.node_count, -1);
  std::int32_t next = 0;
  for (const std::int32_t node : discretisation.element_nodes) {
    if (number[node] < 0) number[node] = next++;
  }
  return number;
}

Renumbering lexicographic(const Discretisation& discretisation, std::span<const std::int64_t> box) {
  const int order = discretisation.problem.order;
  const std::int64_t row = box[0] * order + 1;
  const std::int64_t plane = row * (box[1] * order + 1);
  std::vector<std::int64_t> from_corner(discretisation.problem.element_nodes());
  for (int n = 0, nodes = order + 1; n < std::ssize(from_corner); ++n) {
    from_corner[n] = n % nodes + n / nodes % nodes * row + n / (nodes * nodes) * plane;
  }
  Renumbering number(discretisation.node_count);
  auto node = discretisation.element_nodes.begin();
  for (std::int64_t e = 0; e < discretisation.mesh.element_count(); ++e) {
    const std::int64_t corner =
        order * (e % box[0] + e / box[0] % box[1] * row + e / (box[0] * box[1]) * plane);
    for (const std::int64_t offset : from_corner) {
      number[*node++] = static_cast<std::int32_t>(corner + offset);
    }
  }
  return number;
}

/// The operator with one numbering of nodes and components.
struct Candidate {
  std::string name;
  Renumbering number;
  Layout layout;
  Handle op;
  Handle input;
  Handle output;
};

}  // namespace

LibCeed::LibCeed(std::string install_prefix, std::string resource_name)
    : prefix(std::move(install_prefix)),
      resource(std::move(resource_name)),
      library("libCEED", {prefix + "/lib/libceed.so", prefix + "/lib64/libceed.so"}) {
  setenv("CEED_ERROR_HANDLER", "store", 1);  // By default libCEED aborts on an error.
  // These fill tables without a lock, so they must not be left to the threads.
  library.call("CeedRegisterAll");
  library.call("CeedQFunctionRegisterAll");

  // An unknown resource aborts whatever the handler is, so a child process tries it first.
  const auto try_resource = [&] {
    void* ceed = nullptr;
    return library.call("CeedInit", resource.c_str(), &ceed);
  };
  const bool is_usual = resource == gpu_resource || resource == cpu_resource;
  if (!is_usual && !in_child_process(try_resource)) {
    throw Error(ErrorKind::invalid_argument, fmt::format("libCEED has no resource '{}'", resource));
  }
  const Context trial(*this);
}

struct CeedBaseline::State {
  Context ceed;
  std::string resource;
  Discretisation discretisation;
  std::vector<std::uint8_t> fixed;
  std::vector<Candidate> candidates;

  void add(Candidate candidate, const PointData& data, const Handle& basis,
           std::span<const double> input) {
    const Problem& problem = discretisation.problem;
    std::vector<std::int32_t> offsets(discretisation.element_nodes.size());
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      const std::int32_t node = candidate.number[discretisation.element_nodes[i]];
      offsets[i] = static_cast<std::int32_t>(candidate.layout(node, 0));
    }
    std::vector<double> renumbered(input.size());
    for (std::int32_t node = 0; node < discretisation.node_count; ++node) {
      for (int c = 0; c < problem.components(); ++c) {
        renumbered[candidate.layout(candidate.number[node], c)] =
            input[discretisation.layout(node, c)];
      }
    }
    const Handle nodes = ceed.restriction(problem.element_nodes(), problem.components(),
                                          candidate.layout.component_stride, input.size(), offsets);
    const bool poisson = problem.has_stiffness();
    candidate.op = ceed.gallery_operator(
        fmt::format("{}{}Apply", problem.components() == 3 ? "Vector3" : "",
                    poisson ? fmt::format("Poisson{}D", problem.dimension) : "Mass"));
    for (const char* field : {poisson ? "du" : "u", poisson ? "dv" : "v"}) {
      ceed.call("CeedOperatorSetField", candidate.op.get(), field, nodes.get(), basis.get(),
                ceed.constant("CEED_VECTOR_ACTIVE"));
    }
    ceed.call("CeedOperatorSetField", candidate.op.get(), "qdata", data.restriction.get(),
              ceed.constant("CEED_BASIS_NONE"), data.values.get());
    candidate.input = ceed.vector(renumbered);
    candidate.output = ceed.vector(input.size());
    // On a GPU the first apply compiles, which is better done now, beside other cases' set-up.
    if (resource.starts_with("/gpu")) ceed.apply(candidate.op, candidate.input, candidate.output);
    candidates.push_back(std::move(candidate));
  }

  [[nodiscard]] double error(const Candidate& candidate, std::span<const double> output) const {
    const double* values = nullptr;
    ceed.call("CeedVectorGetArrayRead", candidate.output.get(), host_memory, &values);
    RelativeError distance;
    for (std::int32_t node = 0; node < discretisation.node_count; ++node) {
      if (discretisation.is_fixed(node)) continue;
      for (int c = 0; c < discretisation.problem.components(); ++c) {
        distance.add(output[discretisation.layout(node, c)],
                     values[candidate.layout(candidate.number[node], c)]);
      }
    }
    ceed.call("CeedVectorRestoreArrayRead", candidate.output.get(), &values);
    return distance.value();
  }

  [[nodiscard]] Stopwatch stopwatch() const {
    for (const std::string runtime : {"cuda", "hip"}) {
      if (resource.starts_with("/gpu/" + runtime)) {
        return default_stream_stopwatch(ceed.library(), runtime);
      }
    }
    return host_seconds;
  }
};

CeedBaseline::CeedBaseline(const LibCeed& libceed, const Discretisation& discretisation,
                           std::span<const std::int64_t> box, std::span<const double> input)
    : state_(new State{Context(libceed),
                       libceed.resource,
                       discretisation,
                       {discretisation.fixed.begin(), discretisation.fixed.end()}}) {
  state_->discretisation.fixed = state_->fixed;
  const Problem& problem = discretisation.problem;
  const PointData data = build_point_data(state_->ceed, problem, discretisation.mesh);
  const Handle basis = state_->ceed.basis(problem, problem.components(), problem.order);
  const auto add = [&](const std::string& name, const Renumbering& number) {
    if (problem.components() == 1) {
      state_->add({name, number, {1, 1}}, data, basis, input);
      return;
    }
    state_->add({name + ", interleaved", number, {problem.components(), 1}}, data, basis, input);
    state_->add({name + ", by component", number, {1, discretisation.node_count}}, data, basis,
                input);
  };
  add("first use", by_first_use(discretisation));
  if (!box.empty()) add("lexicographic", lexicographic(discretisation, box));
}

CeedBaseline::~CeedBaseline() = default;

void CeedBaseline::apply_once() const {
  const Candidate& first = state_->candidates.front();
  state_->stopwatch()([&] { state_->ceed.apply(first.op, first.input, first.output); });
}

Baseline CeedBaseline::measure(std::span<const double> output, int trials) {
  std::vector<Baseline> timings;
  for (Candidate& candidate : state_->candidates) {
    const Action apply = [&] {
      state_->ceed.apply(candidate.op, candidate.input, candidate.output);
    };
    timings.push_back({.name = "libCEED " + state_->resource,
                       .setting = candidate.name,
                       .time = time_calls(state_->stopwatch(), apply, trials)});
    candidate.op.reset();  // On a CPU it holds a second copy of the point data.
  }
  const auto best = std::min_element(timings.begin(), timings.end(), [](auto& a, auto& b) {
    return a.time.median < b.time.median;
  });
  best->error = state_->error(state_->candidates[best - timings.begin()], output);
  return *best;
}

}  // namespace kiln::bench
