#include "bindings.hpp"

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
      // A message may quote bytes of a file, which need not be UTF-8.
      const std::string_view text = error.what();
      const auto message =
          nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
      PyErr_SetObject(classes.at(error.kind()), message.ptr());
    }
  });
}

}  // namespace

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
  module.def(
      "version", [] { return KILN_VERSION; }, "Kiln's release.");
  bind_errors(module);
  bind_runtime(module);
  bind_spaces(module);
  bind_operators(module);
  bind_solvers(module);
}
