// How `Objects` words a fault.
#include <algorithm>
#include <numeric>

#include "backends/check/objects.hpp"
#include "kiln/error.hpp"
#include "support/text.hpp"

namespace kiln::check {
namespace {

/// Rounds down, so that the entry before the first is -1.
std::int64_t entry_at(std::int64_t offset, std::int64_t entry_bytes) {
  return offset / entry_bytes - (offset % entry_bytes < 0 ? 1 : 0);
}

/// The size of what an index of the variable counts.
std::int64_t entry_bytes_of(const okl::Type* type) {
  return type->points() && is_complete(type->element)
             ? std::max<std::int64_t>(size_of(type->element), 1)
             : 1;
}

/// Such as "[2].mass": the part of an object of `type` that has `bytes` bytes at `offset`.
std::string path_in(const okl::Type* type, std::int64_t offset, std::size_t bytes) {
  const bool is_whole = offset == 0 && is_complete(type) && size_of(type) == bytes;
  if (type->is_array() && (!is_whole || type->extent == 1)) {
    const std::int64_t step = entry_bytes_of(type);
    const std::int64_t index = entry_at(offset, step);
    return fmt::format("[{}]{}", index, path_in(type->element, offset - index * step, bytes));
  }
  if (is_whole) return "";
  if (type->is_vector()) return fmt::format("[{}]", entry_at(offset, size_of(type->scalar)));
  if (type->record != nullptr) {
    for (const okl::Field& field : type->record->fields) {
      const std::int64_t inside = offset - static_cast<std::int64_t>(field.offset);
      if (inside >= 0 && inside + bytes <= size_of(field.type)) {
        return fmt::format(".{}{}", field.name, path_in(field.type, inside, bytes));
      }
    }
  }
  return offset == 0 ? "" : fmt::format(" + {} bytes", offset);
}

}  // namespace

std::string ViewShape::entry_holding(std::int64_t offset) const {
  std::vector<std::size_t> slowest_first(strides.size());
  std::iota(slowest_first.begin(), slowest_first.end(), 0);
  std::sort(slowest_first.begin(), slowest_first.end(),
            [&](std::size_t a, std::size_t b) { return strides[a] > strides[b]; });
  std::vector<std::int64_t> indices(strides.size());
  offset /= entry_bytes;
  for (const std::size_t dimension : slowest_first) {
    if (extents[dimension] < 2 || strides[dimension] == 0) continue;
    indices[dimension] = offset / strides[dimension];
    offset %= strides[dimension];
  }
  return fmt::format("{}({})", label, join_numbers(indices, ", "));
}

std::string ViewShape::out_of_bounds(const std::vector<std::int64_t>& indices) const {
  return fmt::format("out of bounds: {0}({1}) is outside the view '{0}', whose extents are {2}",
                     label, join_numbers(indices, ", "), join_numbers(extents, " x "));
}

std::string Objects::name_of(Address address, std::size_t bytes) const {
  if (address.object >= objects_.size() || objects_[address.object]->variable == nullptr) {
    return "a value";
  }
  const Object& object = *objects_[address.object];
  if (object.view) return object.view->entry_holding(address.offset);
  okl::Type type = *object.variable->type;
  if (object.kind == Kind::buffer && type.is_pointer() && is_complete(type.element)) {
    type.kind = okl::TypeKind::array;
  }
  return fmt::format("{}{}", object.variable->name, path_in(&type, address.offset, bytes));
}

void Objects::fail_outside(Address address, std::size_t bytes, AccessKind access,
                           okl::Place place) const {
  const Object& object = *objects_[address.object];
  std::string extent = "a temporary value";
  if (object.variable != nullptr) {
    const okl::Type* type = object.variable->type;
    const std::size_t step =
        object.kind == Kind::buffer || type->is_array() ? entry_bytes_of(type) : 1;
    extent = fmt::format("'{}', which has {} {}", object.variable->name, object.size / step,
                         step == 1 ? "bytes" : "entries");
    if (object.data == nullptr) extent += " (it is null)";
  }
  fail(place, fmt::format("out of bounds: {} {} is outside {}{}", verb_for(access),
                          name_of(address, bytes), object.kind == Kind::buffer ? "the buffer " : "",
                          extent));
}

void Objects::fail_unwritten(Address address, std::size_t bytes, okl::Place place) const {
  const Object& object = *objects_[address.object];
  for (const auto& [to, size] : arriving_) {
    if (to.object == address.object && address.offset >= to.offset &&
        address.offset - to.offset < static_cast<std::int64_t>(size)) {
      fail(place,
           fmt::format(
               "read of {} while copy_async may still be writing it; call wait_copies() first",
               name_of(address, bytes)));
    }
  }
  const char* storage = object.kind == Kind::buffer   ? "device memory"
                        : object.kind == Kind::shared ? "@shared memory"
                                                      : "a variable";
  if (object.variable != nullptr && object.variable->storage == okl::Storage::exclusive) {
    storage = "an @exclusive variable";
  }
  fail(place, fmt::format("uninitialised read of {}: {} that nothing wrote",
                          name_of(address, bytes), storage));
}

std::string Objects::note(okl::Place place, const std::string& message) const {
  return "\n" + program_.sources->describe(place, "note", message);
}

void Objects::fail(okl::Place place, const std::string& message, const std::string& notes) const {
  const std::string iteration =
      timeline_.depth() == 0 ? "" : ", at " + timeline_.describe(timeline_.now(place));
  const std::string text = fmt::format("{} (kernel '{}'{})", message, kernel_.name, iteration);
  throw Error(ErrorKind::device, program_.sources->describe(place, "error", text) + notes);
}

}  // namespace kiln::check
