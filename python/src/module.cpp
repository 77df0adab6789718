#include "bindings.hpp"
#include "kiln/solvers/solve.hpp"

namespace kiln::python {
namespace {

struct ErrorClass {
  ErrorKind kind;
  const char* name;
  PyObject* builtin;  ///< The standard exception that it also is.
  const char* meaning;
};

PyObject* solve_error = nullptr;

void bind_errors(nb::module_& module) {
  static std::map<ErrorKind, PyObject*> classes;
  const std::string prefix = nb::cast<std::string>(module.attr("__name__")) + ".";
  PyObject* base = PyErr_NewExceptionWithDoc((prefix + "Error").c_str(),
                                             "Anything that Kiln raises.", nullptr, nullptr);
  module.attr("Error") = nb::handle(base);
  classes[ErrorKind::internal] = base;
  for (const auto& [kind, name, builtin, meaning] : std::initializer_list<ErrorClass>{
           {ErrorKind::invalid_argument, "InputError", PyExc_ValueError,
            "A call or its data is wrong."},
           {ErrorKind::compilation, "CompileError", PyExc_RuntimeError,
            "A kernel does not compile."},
           {ErrorKind::unavailable, "UnavailableError", PyExc_RuntimeError,
            "A device, compiler or library is missing."},
           {ErrorKind::out_of_memory, "OutOfMemoryError", PyExc_MemoryError, "A device is full."},
           {ErrorKind::io, "FileError", PyExc_OSError, "A file cannot be read or written."},
           {ErrorKind::device, "DeviceError", PyExc_RuntimeError,
            "A driver reported a failure."}}) {
    const nb::tuple bases = nb::make_tuple(nb::handle(base), nb::handle(builtin));
    classes[kind] =
        PyErr_NewExceptionWithDoc((prefix + name).c_str(), meaning, bases.ptr(), nullptr);
    module.attr(name) = nb::handle(classes[kind]);
  }
  nb::dict members;
  members["result"] = nb::none();
  solve_error = PyErr_NewExceptionWithDoc(
      (prefix + "SolveError").c_str(),
      "A solve failed, or did not converge. `result` is how a solver ended, or None.",
      nb::make_tuple(nb::handle(base), nb::handle(PyExc_RuntimeError)).ptr(), members.ptr());
  module.attr("SolveError") = nb::handle(solve_error);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      const nb::object message = text_of(error.what());
      const bool is_unsolved = dynamic_cast<const fe::NotConverged*>(&error) != nullptr;
      PyErr_SetObject(is_unsolved ? solve_error : classes.at(error.kind()), message.ptr());
    }
  });
}

}  // namespace

nb::str text_of(std::string_view message) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
}

void check_signals() {
  const nb::gil_scoped_acquire locked;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void raise_unsolved(const nb::object& result) {
  const nb::object error =
      nb::handle(solve_error)(nb::str("the solve did not converge: {!r}").format(result));
  error.attr("result") = result;
  PyErr_SetObject(solve_error, error.ptr());
  throw nb::python_error();
}

}  // namespace kiln::python

NB_MODULE(_core, module) {
  using namespace kiln::python;
  nb::set_leak_warnings(false);  // A callback that names its own solver is a cycle, and harmless.
  module.def(
      "version", [] { return KILN_VERSION; }, "Kiln's release.");
  bind_errors(module);
  bind_runtime(module);
  FormScope forms(module, "_fe");
  bind_meshes(module, forms);
  bind_spaces(module);
  bind_operators(module);
  bind_solvers(module);
  bind_language(forms);
  bind_functions(forms);
  bind_problems(forms);
  bind_distributed(forms);
  bind_conduction(forms);
}
