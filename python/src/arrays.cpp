#include "arrays.hpp"

#include <fmt/core.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "exchange.hpp"
#include "kiln/interop.hpp"

namespace kiln::python {
namespace {

using namespace nb::literals;

struct Scalar {
  ElementType type;
  const char* name;
  nb::dlpack::dtype code;
};

template <class T>
constexpr Scalar scalar(const char* name) {
  return {element_type_of<T>(), name, nb::dtype<T>()};
}

constexpr std::array scalars{
    scalar<double>("float64"),     scalar<float>("float32"),        scalar<std::int32_t>("int32"),
    scalar<std::int64_t>("int64"), scalar<std::uint32_t>("uint32"), scalar<std::uint64_t>("uint64"),
    scalar<std::int16_t>("int16"), scalar<std::uint16_t>("uint16"), scalar<std::int8_t>("int8"),
    scalar<bool>("bool"),          scalar<std::uint8_t>("uint8")};

/// Opaque memory is bytes.
const Scalar& scalar_of(ElementType type) {
  const auto* found = std::ranges::find(scalars, type, &Scalar::type);
  return found == scalars.end() ? scalars.back() : *found;
}

ElementType element_type_in(nb::dlpack::dtype code) {
  const auto* found = std::ranges::find(scalars, code, &Scalar::code);
  if (found == scalars.end()) refuse("a kernel takes arrays of bool, integers, float32 or float64");
  return found->type;
}

nb::module_ numpy() { return nb::module_::import_("numpy"); }

/// DLPack's number for the stream that CUDA and HIP call null.
std::uintptr_t default_stream(const Device& device) { return device.backend() == "cuda" ? 1 : 0; }

/// Where an array's library queues its work now; nothing if Kiln cannot ask it.
std::optional<std::uintptr_t> current_stream(nb::handle array, int index) {
  const nb::handle modules = PyImport_GetModuleDict();
  const auto library_of = [&](const char* name, const char* type) -> nb::object {
    nb::object library = modules.attr("get")(name);
    return !library.is_none() && nb::isinstance(array, library.attr(type)) ? library : nb::object();
  };
  nb::object handle;
  if (const nb::object torch = library_of("torch", "Tensor")) {
    handle = torch.attr("cuda").attr("current_stream")(index).attr("cuda_stream");
  } else if (const nb::object cupy = library_of("cupy", "ndarray")) {
    handle = cupy.attr("cuda").attr("get_current_stream")(index).attr("ptr");
  }
  return handle ? std::optional(nb::cast<std::uintptr_t>(handle)) : std::nullopt;
}

Stream stream_at(const Device& device, std::uintptr_t handle) {
  return device.wrap_stream(reinterpret_cast<void*>(handle));
}

std::set<std::uintptr_t>& borrowed_streams() {
  static std::set<std::uintptr_t> handles;
  return handles;
}

std::string class_of(nb::handle value) { return nb::type_name(value.type()).c_str(); }

bool is_integer(char kind) { return kind == 'i' || kind == 'u'; }

/// NumPy's conversion to a flat array, refusing one that changes an integer or the kind of number.
nb::object converted(nb::handle values, nb::handle dtype) {
  const nb::object array = numpy().attr("asarray")(values).attr("ravel")();
  const nb::object held = array.attr("dtype");
  const nb::object type =
      dtype.is_none() ? held.attr("newbyteorder")("=") : numpy().attr("dtype")(dtype);
  if (nb::len(array) == 0) return array.attr("astype")(type);
  if (is_integer(kind_of(array)) && is_integer(nb::cast<char>(type.attr("kind")))) {
    const nb::object range = numpy().attr("iinfo")(type);
    for (const char* end : {"min", "max"}) {
      const nb::int_ number(array.attr(end)());
      if (number < range.attr("min") || number > range.attr("max")) {
        refuse(fmt::format("{} does not fit {}", nb::str(number).c_str(), nb::str(type).c_str()));
      }
    }
  } else if (!nb::cast<bool>(numpy().attr("can_cast")(held, type, "same_kind"))) {
    refuse(fmt::format("expected values of {}, but this {} gives {}", nb::str(type).c_str(),
                       class_of(values), nb::str(held).c_str()));
  }
  return array.attr("astype")(type, "copy"_a = false);
}

/// A capsule of DLPack 1, which can say that it is read-only, if the array's library has those.
nb::object capsule_of(nb::handle array, std::intptr_t stream) {
  try {
    return array.attr("__dlpack__")("stream"_a = stream, "max_version"_a = nb::make_tuple(1, 0));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
  }
  return array.attr("__dlpack__")("stream"_a = stream);
}

template <class T>
std::vector<T> vector_from(nb::handle values) {
  const auto array = nb::cast<nb::ndarray<const T, nb::c_contig>>(
      converted(values, dtype_of(element_type_of<T>())));
  return {array.data(), array.data() + array.size()};
}

}  // namespace

void refuse(const std::string& message) { throw Error(ErrorKind::invalid_argument, message); }

ElementType element_type_from(nb::handle dtype) {
  const std::string name = nb::str(numpy().attr("dtype")(dtype)).c_str();
  for (const Scalar& known : scalars) {
    if (name == known.name) return known.type;
  }
  refuse(fmt::format("a buffer holds bool, integers, float32 or float64, not {}", name));
}

nb::object dtype_of(ElementType type) { return numpy().attr("dtype")(scalar_of(type).name); }

bool is_numpy_scalar(nb::handle value) { return nb::isinstance(value, numpy().attr("generic")); }

char kind_of(nb::handle values) { return nb::cast<char>(values.attr("dtype").attr("kind")); }

std::pair<int, int> dlpack_device(const Device& device) {
  if (!device.info().has_separate_memory) return {nb::device::cpu::value, 0};
  const std::string_view backend = device.backend();
  if (backend != "cuda" && backend != "hip") {
    refuse(fmt::format("{} shares no arrays by DLPack; use upload() and numpy()", device.name()));
  }
  return {backend == "cuda" ? nb::device::cuda::value : nb::device::rocm::value,
          std::stoi(device.name().substr(backend.size() + 1))};
}

Loan::~Loan() {
  try {
    if (must_finish_) device_.finish();
    for (const Stream& stream : streams_) stream.wait_for(device_.record());
  } catch (const Error&) {
    return;  // The device's next call reports its fault.
  }
}

bool Loan::follow(std::uintptr_t stream) {
  const std::uintptr_t ours = handle_of(device_.stream());
  if (stream == 0 || stream == default_stream(device_)) {
    // The driver itself orders the default stream with those that Kiln creates.
    if (!borrowed_streams().contains(ours)) return true;
    stream = default_stream(device_);
  }
  if (stream == 0) return false;
  if (stream != ours && std::ranges::find(streams_, stream, handle_of) == streams_.end()) {
    device_.stream().wait_for(streams_.emplace_back(stream_at(device_, stream)).record());
  }
  return true;
}

std::uintptr_t handle_of(const Stream& stream) {
  return reinterpret_cast<std::uintptr_t>(stream.native_handle());
}

Stream borrow_stream(const Device& device, std::uintptr_t handle) {
  if (handle == 0) handle = default_stream(device);
  borrowed_streams().insert(handle);
  return stream_at(device, handle);
}

nb::ndarray<nb::ro> Loan::view(nb::handle array, bool is_written) {
  if (!nb::ndarray_check(array)) {
    refuse(fmt::format("expected a Buffer or an array, not {}", class_of(array)));
  }
  const auto [kind, index] = dlpack_device(device_);
  nb::object source = nb::borrow(array);
  const nb::object place = nb::getattr(array, "__dlpack_device__", nb::none());
  const bool is_here = kind == nb::device::cpu::value ||
                       (!place.is_none() && place().equal(nb::make_tuple(kind, index)));
  if (is_here && kind != nb::device::cpu::value) {
    const std::optional<std::uintptr_t> stream = current_stream(array, index);
    const bool can_follow = stream && follow(*stream);
    // Otherwise the library orders Kiln's stream after its own, and Kiln waits at the end.
    const auto ours = static_cast<std::intptr_t>(handle_of(device_.stream()));
    source = capsule_of(array, can_follow ? -1 : ours);
    must_finish_ = must_finish_ || !can_follow;
  }
  // A capsule can be taken but once, so the strictest try comes first.
  nb::ndarray<nb::c_contig> writable;
  nb::ndarray<nb::ro, nb::c_contig> seen;
  if (is_written && nb::try_cast(source, writable, false)) {
    seen = nb::ndarray<nb::ro, nb::c_contig>(writable);
  } else if (!nb::try_cast(source, seen, false)) {
    refuse(fmt::format(
        "this {} cannot be used in place: it must be contiguous by rows (in C's order, as "
        "np.ascontiguousarray makes it), of plain numbers, and need no gradient",
        class_of(array)));
  } else if (is_written) {
    refuse(fmt::format("this {} is read-only, but may be written to", class_of(array)));
  }
  if (!is_here || seen.device_type() != kind) {
    refuse(fmt::format("this {} is not in the memory of {}; copy it there with upload()",
                       class_of(array), device_.name()));
  }
  return arrays_.emplace_back(seen);
}

void check_rows(nb::handle array, int components) {
  if (components == 1 || nb::isinstance<Memory>(array)) return;
  const nb::object extents =
      nb::hasattr(array, "shape") ? array.attr("shape") : numpy().attr("shape")(array);
  auto shape = nb::cast<std::vector<std::int64_t>>(extents);
  std::erase(shape, 1);
  if (shape.size() < 2 || shape.back() == components) return;
  refuse(
      fmt::format("this {} has the shape {}, but a vector has a row of {} components for each node",
                  class_of(array), nb::str(nb::tuple(extents)).c_str(), components));
}

Memory Loan::borrow(nb::handle array, bool is_written, int components) {
  if (array.is_none()) return {};
  if (nb::isinstance<Memory>(array)) return nb::cast<Memory>(array);
  check_rows(array, components);
  if (const std::optional<Exchanged> lent = exchange(array)) {
    const auto& [tensor, entries, stream] = *lent;
    const bool is_here =
        dlpack_device(device_) == std::pair(tensor.device.device_type, tensor.device.device_id);
    if (is_here && (!device_.info().is_gpu || follow(stream))) {
      const ElementType type = element_type_in(tensor.dtype);
      return device_
          .wrap_bytes(static_cast<char*>(tensor.data) + tensor.byte_offset, entries * size_of(type))
          .with_element_type(type);
    }
  }
  const nb::ndarray<nb::ro> seen = view(array, is_written);
  return device_.wrap_bytes(const_cast<void*>(seen.data()), seen.nbytes())
      .with_element_type(element_type_in(seen.dtype()));
}

Memory Loan::keep(nb::handle array, int components) {
  check_rows(array, components);
  if (nb::isinstance<Memory>(array)) return nb::cast<Memory>(array);
  const auto seen = std::make_shared<nb::ndarray<nb::ro>>(view(array, true));
  return wrap_owned(device_, const_cast<void*>(seen->data()), seen->nbytes(), seen)
      .with_element_type(element_type_in(seen->dtype()));
}

Memory upload(const Device& device, nb::handle values, nb::handle dtype) {
  const nb::object flat = converted(values, dtype);
  const ElementType type = element_type_from(flat.attr("dtype"));
  const auto array = nb::cast<nb::ndarray<nb::ro, nb::c_contig>>(flat);
  const nb::gil_scoped_release unlocked;
  const Memory memory = device.allocate_bytes(array.nbytes());
  memory.write_bytes({static_cast<const std::byte*>(array.data()), array.nbytes()});
  return memory.with_element_type(type);
}

nb::object download(const Memory& memory) {
  const ElementType type = memory.element_type();
  nb::object result = numpy().attr("empty")(memory.size_bytes() / size_of(type), dtype_of(type));
  const auto array = nb::cast<nb::ndarray<>>(result);
  {
    const nb::gil_scoped_release unlocked;
    memory.read_bytes({static_cast<std::byte*>(array.data()), array.nbytes()});
  }
  return result;
}

nb::object export_dlpack(const Memory& memory, const nb::kwargs& options) {
  const Device device = memory.device();
  const auto [kind, index] = dlpack_device(device);
  const nb::object wanted = options.attr("pop")("stream", nb::none());
  if (kind != nb::device::cpu::value) {
    const std::intptr_t stream =
        wanted.is_none() ? default_stream(device) : nb::cast<std::intptr_t>(wanted);
    if (stream == 0) device.finish();
    if (stream > 0) stream_at(device, stream).wait_for(device.record());
  }
  const ElementType type = memory.element_type();
  const nb::ndarray<nb::array_api> array(memory.address(), {memory.size_bytes() / size_of(type)},
                                         nb::cast(memory, nb::rv_policy::copy), {},
                                         scalar_of(type).code, kind, index);
  return nb::cast(array).attr("__dlpack__")(**options);
}

std::vector<std::size_t> shape_of(nb::handle array) {
  if (nb::isinstance<Memory>(array)) return {nb::len(array)};
  return nb::cast<std::vector<std::size_t>>(nb::module_::import_("numpy").attr("shape")(array));
}

std::vector<double> numbers_from(nb::handle values) { return vector_from<double>(values); }

std::vector<std::int32_t> indices_from(nb::handle values) {
  if (kind_of(numpy().attr("asarray")(values)) == 'b') {
    refuse("expected indices, not booleans; np.flatnonzero gives those of a mask");
  }
  return vector_from<std::int32_t>(values);
}

Array<double> rows_of(std::span<const std::array<double, 3>> places) {
  return array_of<double>({reinterpret_cast<const double*>(places.data()), 3 * places.size()}, 3);
}

std::vector<std::array<double, 3>> positions_from(nb::handle rows) {
  const std::vector<double> numbers = numbers_from(rows);
  std::vector<std::array<double, 3>> places(numbers.size() / 3);
  for (std::size_t i = 0; i < 3 * places.size(); ++i) places[i / 3][i % 3] = numbers[i];
  return places;
}

std::vector<std::byte> context_from(nb::handle value, const std::string& type) {
  static const std::map<std::string, const char*> number_types{
      {"double", "float64"}, {"float", "float32"}, {"int", "int32"}, {"long", "int64"}};
  nb::object data = nb::borrow(value);
  if (!PyBytes_Check(value.ptr())) {
    if (number_types.contains(type)) data = converted(value, nb::str(number_types.at(type)));
    if (!nb::hasattr(data, "tobytes")) {
      refuse(fmt::format("a context of type '{}' is bytes, or a NumPy record or array, not {}",
                         type, class_of(value)));
    }
    data = data.attr("tobytes")();
  }
  const auto bytes = nb::cast<nb::bytes>(data);
  const auto* first = static_cast<const std::byte*>(bytes.data());
  return {first, first + bytes.size()};
}

}  // namespace kiln::python
