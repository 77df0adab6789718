#include "occa/dtype.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <ostream>

#include "state.hpp"

namespace occa {
namespace detail {

struct TypeDescription {
  std::string name;
  int bytes = 0;
  bool is_registered = false;
  bool is_builtin = false;
  kiln::ElementType element = kiln::ElementType::opaque;
  int tuple_size = 0;
  std::vector<dtype_t> parts;  ///< A tuple's one element type, or a struct's fields.
  strVector field_names;
};

kiln::ElementType element_type(const dtype_t& type) noexcept {
  return Access::description(type).element;
}

}  // namespace detail

namespace {

using detail::Access;

int checked_size(std::int64_t bytes) {
  if (bytes < 0 || bytes > INT_MAX)
    throw exception(fmt::format("a dtype cannot have {} bytes", bytes));
  return static_cast<int>(bytes);
}

dtype_t builtin(const char* name, int bytes,
                kiln::ElementType element = kiln::ElementType::opaque) {
  dtype_t type(name, bytes, true);
  Access::description(type).element = element;
  Access::description(type).is_builtin = true;
  return type;
}

dtype_t builtin_vector(const char* name, const dtype_t& lane, int lanes) {
  dtype_t type(name, dtype_t::tuple(lane, lanes), true);
  Access::description(type).is_builtin = true;
  return type;
}

}  // namespace

namespace dtype {

const dtype_t none = builtin("none", 0);
const dtype_t void_ = builtin("void", 0);
const dtype_t byte = builtin("byte", 1);

#define OCCA_DEFINE(name, c_name, T, text) \
  const dtype_t name = builtin(text, sizeof(T), kiln::element_type_of<T>());
OCCA_SCALAR_DTYPES(OCCA_DEFINE)
#undef OCCA_DEFINE

#define OCCA_DEFINE(stem, c_stem, lane)                       \
  const dtype_t stem##2 = builtin_vector(#stem "2", lane, 2); \
  const dtype_t stem##3 = builtin_vector(#stem "3", lane, 3); \
  const dtype_t stem##4 = builtin_vector(#stem "4", lane, 4);
OCCA_VECTOR_DTYPES(OCCA_DEFINE)
#undef OCCA_DEFINE

}  // namespace dtype

namespace {

#define OCCA_SCALAR(name, ...) &dtype::name,
#define OCCA_VECTORS(stem, ...) &dtype::stem##2, &dtype::stem##3, &dtype::stem##4,
const dtype_t* const builtins[] = {
    &dtype::void_, &dtype::byte, OCCA_SCALAR_DTYPES(OCCA_SCALAR) OCCA_VECTOR_DTYPES(OCCA_VECTORS)};

}  // namespace

const dtype_t& detail::vector_dtype(const dtype_t& lane, int lanes) {
  for (const dtype_t* type : builtins) {
    if (type->tupleSize() == lanes && Access::description(*type).parts[0] == lane) return *type;
  }
  return dtype::none;
}

const dtype_t& dtype_t::getBuiltin(const std::string& type_name) {
  for (const dtype_t* type : builtins) {
    if (type->name() == type_name) return *type;
  }
  return dtype::none;
}

dtype_t::dtype_t() : description_(std::make_shared<detail::TypeDescription>()) {}

dtype_t::dtype_t(const std::string& type_name, int size_bytes, bool registered) : dtype_t() {
  *description_ = {type_name, checked_size(size_bytes), registered};
}

dtype_t::dtype_t(const std::string& type_name, const dtype_t& other, bool registered) : dtype_t() {
  *description_ = *other.description_;
  description_->name = type_name;
  description_->is_registered = registered;
  description_->is_builtin = false;
}

dtype_t dtype_t::tuple(const dtype_t& element, int size, bool registered) {
  if (size < 1) throw exception(fmt::format("a tuple cannot have {} elements", size));
  dtype_t type("", checked_size(std::int64_t{element.bytes()} * size), registered);
  type.description_->element = detail::element_type(element);
  type.description_->tuple_size = size;
  type.description_->parts = {element};
  return type;
}

detail::TypeDescription& dtype_t::edit() {
  if (description_->is_builtin)
    throw exception("the built-in dtype '" + name() + "' cannot be changed");
  if (!description_->is_registered && description_.use_count() > 1) {
    description_ = std::make_shared<detail::TypeDescription>(*description_);
  }
  return *description_;
}

dtype_t& dtype_t::addField(const std::string& field, const dtype_t& type, int count) {
  // A snapshot, so that no type can come to contain itself.
  const dtype_t copy = type.description_->is_builtin ? type : dtype_t(type.name(), type);
  const dtype_t part = count == 1 ? copy : tuple(copy, count);
  if (isTuple()) throw exception("a tuple cannot have the field '" + field + "'");
  detail::TypeDescription& self = edit();
  if (std::count(self.field_names.begin(), self.field_names.end(), field) > 0) {
    throw exception("the dtype already has a field '" + field + "'");
  }
  const bool is_first = self.parts.empty();
  self.bytes = checked_size(std::int64_t{is_first ? 0 : self.bytes} + part.bytes());
  const kiln::ElementType element = detail::element_type(part);
  self.element = is_first || self.element == element ? element : kiln::ElementType::opaque;
  self.parts.push_back(part);
  self.field_names.push_back(field);
  return *this;
}

void dtype_t::registerType() {
  if (!isRegistered()) edit().is_registered = true;
}

const std::string& dtype_t::name() const { return description_->name; }
int dtype_t::bytes() const { return description_->bytes; }
bool dtype_t::isRegistered() const { return description_->is_registered; }
bool dtype_t::isStruct() const { return !description_->field_names.empty(); }
int dtype_t::structFieldCount() const { return static_cast<int>(structFieldNames().size()); }
const strVector& dtype_t::structFieldNames() const { return description_->field_names; }
bool dtype_t::isTuple() const { return tupleSize() > 0; }
int dtype_t::tupleSize() const { return description_->tuple_size; }

bool dtype_t::operator==(const dtype_t& other) const {
  return description_ == other.description_ ||
         (description_->is_builtin && other.description_->is_builtin && name() == other.name());
}

bool dtype_t::matches(const dtype_t& other) const {
  const detail::TypeDescription& a = *description_;
  const detail::TypeDescription& b = *other.description_;
  return a.name == b.name && a.bytes == b.bytes && a.field_names == b.field_names &&
         std::equal(a.parts.begin(), a.parts.end(), b.parts.begin(), b.parts.end(),
                    [](const dtype_t& left, const dtype_t& right) { return left.matches(right); });
}

std::ostream& operator<<(std::ostream& out, const dtype_t& type) { return out << type.name(); }

}  // namespace occa
