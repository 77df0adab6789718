// Devices, buffers, streams and kernels.
#include <fmt/core.h>
#include <nanobind/operators.h>

#include "bindings.hpp"
#include "kiln/interop.hpp"

namespace kiln::python {
namespace {

std::size_t length(const Memory& memory) {
  return memory.size_bytes() / size_of(memory.element_type());
}

Memory allocate(const Device& device, std::size_t size, nb::handle dtype) {
  const ElementType type = element_type_from(dtype);
  const std::size_t bytes = size > SIZE_MAX / 8 ? SIZE_MAX : size * size_of(type);
  return device.allocate_bytes(bytes).with_element_type(type);
}

Argument argument_from(nb::handle value, const Kernel& kernel, std::size_t place, Loan& loan) {
  if (nb::isinstance<Memory>(value)) return nb::cast<const Memory&>(value);
  if (PyFloat_Check(value.ptr())) return PyFloat_AsDouble(value.ptr());
  if (PyLong_Check(value.ptr())) {
    if (std::int64_t number = 0; nb::try_cast(nb::int_(value), number)) return number;
    if (std::uint64_t number = 0; nb::try_cast(value, number)) return number;
    if (PyBool_Check(value.ptr())) return value.is(Py_True);
    refuse("this integer exceeds 64 bits");
  }
  if (PyBytes_Check(value.ptr())) {
    const auto bytes = nb::borrow<nb::bytes>(value);
    return Argument::from_bytes({static_cast<const std::byte*>(bytes.data()), bytes.size()});
  }
  if (!value.is_none() && !nb::hasattr(value, "__dlpack__") && is_numpy_scalar(value)) {
    const char kind = kind_of(value);
    if (kind == 'V') return argument_from(value.attr("tobytes")(), kernel, place, loan);
    if (kind == 'f') return nb::cast<double>(nb::float_(value));
    if (kind == 'i' || kind == 'u' || kind == 'b') {
      return argument_from(value.attr("item")(), kernel, place, loan);
    }
  }
  return loan.borrow(value, may_write(kernel, place));
}

void launch(const Kernel& kernel, const nb::args& values) {
  Loan loan(kernel.device());
  std::vector<Argument> arguments;
  arguments.reserve(values.size());
  try {
    for (const nb::handle value : values) {
      arguments.push_back(argument_from(value, kernel, arguments.size(), loan));
    }
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("kernel '{}', argument {}: {}", kernel.name(),
                                          arguments.size() + 1, error.what()));
  }
  const nb::gil_scoped_release unlocked;
  kernel.launch(arguments);
}

Kernel build(const Device& device, const Source& source, const std::string& kernel,
             const Macros& defines, const Paths& include_paths) {
  return device.build(source, kernel, build_options(defines, include_paths));
}

void bind_buffer(nb::module_& module) {
  nb::class_<Memory>(module, "Buffer", "A flat array on a device. Slices share its memory.")
      .def("__len__", length)
      .def_prop_ro("dtype", [](const Memory& self) { return dtype_of(self.element_type()); })
      .def_prop_ro("device", &Memory::device)
      .def("numpy", download, "A copy in host memory. It waits for the device.")
      .def(
          "__array__",
          [](const Memory& self, nb::handle dtype, std::optional<bool> copy) {
            if (copy == false) refuse("np.asarray copies a Buffer; np.from_dlpack shares it");
            return dtype.is_none() ? download(self) : download(self).attr("astype")(dtype);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def(
          "write",
          [](const Memory& self, nb::handle values) {
            const Memory source =
                nb::isinstance<Memory>(values)
                    ? nb::cast<Memory>(values)
                    : upload(Device("serial"), values, dtype_of(self.element_type()));
            if (length(source) != length(self) || source.element_type() != self.element_type()) {
              refuse(fmt::format("cannot write {} of {} to a buffer with {} of {}", length(source),
                                 to_string(source.element_type()), length(self),
                                 to_string(self.element_type())));
            }
            const nb::gil_scoped_release unlocked;
            self.copy_from(source);
          },
          "values"_a, "Copies in as many values as it holds, from a Buffer or a host array.")
      .def("zero", &Memory::zero, Unlocked(), "Sets every entry to zero.")
      .def("__getitem__",
           [](const Memory& self, const nb::slice& part) {
             const auto [first, end, step, count] = part.compute(length(self));
             if (step != 1) refuse("a buffer's slice has a step of 1");
             const std::size_t entry = size_of(self.element_type());
             return self.slice_bytes(first * entry, count * entry);
           })
      .def("__getitem__",
           [](const Memory& /*self*/, std::int64_t /*index*/) {
             refuse("a Buffer takes slices alone; to read its entries, copy them with numpy()");
           })
      .def("__dlpack__", export_dlpack)
      .def("__dlpack_device__", [](const Memory& self) { return dlpack_device(self.device()); })
      .def("__repr__", [](const Memory& self) {
        return fmt::format("<kiln.Buffer: {} of {} on {}>", length(self),
                           to_string(self.element_type()), self.device().name());
      });
}

void bind_streams(nb::module_& module) {
  nb::class_<Event>(module, "Event", "A point in a stream, and the time at which it was reached.")
      .def("wait", &Event::wait, Unlocked())
      .def("seconds_until", seconds_between, "end"_a, Unlocked(), "The device's time to `end`.");
  nb::class_<Stream>(module, "Stream", "A queue of work that runs in order.")
      .def("finish", &Stream::finish, Unlocked())
      .def("record", &Stream::record)
      .def("wait_for", &Stream::wait_for, "event"_a, "Makes later work here wait for `event`.")
      .def_prop_ro("handle", handle_of,
                   "The vendor's stream, as `torch.cuda.ExternalStream` takes it.");
}

}  // namespace

BuildOptions build_options(const Macros& defines, const Paths& include_paths) {
  BuildOptions options;
  for (const auto& [name, value] : defines) {
    options.defines[name] = std::visit([](const auto& each) { return Define(each); }, value);
  }
  options.include_paths.assign(include_paths.begin(), include_paths.end());
  return options;
}

void bind_runtime(nb::module_& module) {
  nb::class_<Device> device(module, "Device", "A place to run kernels.");
  bind_buffer(module);
  bind_streams(module);
  nb::class_<Kernel>(module, "Kernel", "A compiled kernel, from `Device.build`.")
      .def_prop_ro("name", &Kernel::name)
      .def("__call__", launch,
           "Queues the kernel. Arguments are numbers, Buffers, arrays in the device's memory "
           "(used in place), None for a null pointer, and bytes or NumPy records for structs.");

  const auto float64 = nb::handle(reinterpret_cast<PyObject*>(&PyFloat_Type));
  device
      .def(nb::init<std::string_view>(), "name"_a = "", Unlocked(),
           "Opens a device such as 'cpu' or 'cuda:1'; by default KILN_DEVICE, else the best one.")
      .def_prop_ro("name", &Device::name)
      .def_prop_ro("description", [](const Device& self) { return self.info().description; })
      .def_prop_ro("is_gpu", [](const Device& self) { return self.info().is_gpu; })
      .def_prop_ro("memory_bytes", [](const Device& self) { return self.info().memory_bytes; })
      .def("empty", allocate, "size"_a, "dtype"_a.sig("float") = float64, "Uninitialised memory.")
      .def(
          "zeros",
          [](const Device& self, std::size_t size, nb::handle dtype) {
            Memory memory = allocate(self, size, dtype);
            memory.zero();
            return memory;
          },
          "size"_a, "dtype"_a.sig("float") = float64, "Memory filled with zeros.")
      .def("upload", upload, "values"_a, "dtype"_a = nb::none(), "A copy of a host array, by rows.")
      .def(
          "wrap", [](const Device& self, nb::handle array) { return Loan(self).keep(array); },
          "array"_a,
          "A Buffer that shares the array's memory. Work queued on the array so far comes first; "
          "later work is ordered only if both libraries use one stream.")
      .def(
          "build",
          [](const Device& self, const std::filesystem::path& path, const std::string& kernel,
             const Macros& defines, const Paths& include_paths) {
            return build(self, Source::from_file(path), kernel, defines, include_paths);
          },
          "path"_a, "kernel"_a, "defines"_a = Macros(), "include_paths"_a = Paths(), Unlocked(),
          "Builds one kernel of an OKL file, through the cache.")
      .def(
          "build_text",
          [](const Device& self, const std::string& text, const std::string& kernel,
             const Macros& defines, const Paths& include_paths) {
            return build(self, {"<text>", text}, kernel, defines, include_paths);
          },
          "text"_a, "kernel"_a, "defines"_a = Macros(), "include_paths"_a = Paths(), Unlocked(),
          "Builds one kernel of OKL text, through the cache.")
      .def_prop_rw("stream", &Device::stream, &Device::set_stream, "Where launches and copies go.")
      .def("create_stream", &Device::create_stream)
      .def("wrap_stream", borrow_stream, "handle"_a,
           "Borrows another library's stream, such as `stream.cuda_stream` of PyTorch.")
      .def("record", &Device::record, "Marks the present end of the stream.")
      .def("finish", &Device::finish, Unlocked(), "Returns when the stream's work is done.")
      .def(nb::self == nb::self)  // NOLINT(misc-redundant-expression)
      .def("__hash__", [](const Device& self) { return std::hash<std::string>()(self.name()); })
      .def("__repr__", [](const Device& self) { return "kiln.Device('" + self.name() + "')"; });
}

}  // namespace kiln::python
