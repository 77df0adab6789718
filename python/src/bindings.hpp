#pragma once
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "kiln/operator.hpp"

namespace kiln::python {

using namespace nb::literals;

/// Lets other Python threads run during a call that touches no Python object.
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

template <class Work>
auto unlocked(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

/// A name or a message may hold bytes of a file, which need not be UTF-8.
[[nodiscard]] nb::str text_of(std::string_view message);

using Macros = std::map<std::string, std::variant<std::int64_t, double, std::string>>;
using Paths = std::vector<std::filesystem::path>;
[[nodiscard]] BuildOptions build_options(const Macros& defines, const Paths& include_paths);

[[nodiscard]] Precision precision_from(nb::handle dtype);
[[nodiscard]] nb::object dtype_of(Precision precision);

/// The components of the nodes in the vectors that an operator takes, and in those that it gives.
[[nodiscard]] int input_components(const Operator& a);
[[nodiscard]] int output_components(const Operator& a);

/// Raises `SolveError`, whose `result` is this one.
[[noreturn]] void raise_unsolved(const nb::object& result);

/// A space that remembers its mesh and nodes.
struct MeshSpace {
  Space space;
  Mesh mesh;
  std::shared_ptr<const Numbering> numbering;
  bool is_on_faces = false;
};

/// For a solver's `progress`: lets Ctrl-C end the solve.
void check_signals();

/// `_core._fe`, which holds what the package `kiln.fe` is written over.
struct FormNames {};
using FormScope = nb::class_<FormNames>;

void bind_meshes(nb::module_& module, FormScope& scope);
void bind_places(FormScope& scope);
void bind_language(FormScope& scope);
void bind_functions(FormScope& scope);
void bind_problems(FormScope& scope);
void bind_distributed(FormScope& scope);
void bind_conduction(FormScope& scope);
void bind_runtime(nb::module_& module);
void bind_spaces(nb::module_& module);
void bind_operators(nb::module_& module);
void bind_solvers(nb::module_& module);

}  // namespace kiln::python
