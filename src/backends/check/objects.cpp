#include "backends/check/objects.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace kiln::check {
namespace {

using okl::ScalarKind;

constexpr int offset_bits = 40;
constexpr std::int64_t farthest = (std::int64_t{1} << (offset_bits - 1)) - 1;
constexpr std::size_t most_objects = std::size_t{1} << (63 - offset_bits);
constexpr std::size_t largest_variable = std::size_t{1} << 28;

static_assert(std::endian::native == std::endian::little, "integers are cut to their first bytes");

/// Up to 8 bytes as a number. The common sizes are constants, which keeps this out of the library.
std::uint64_t bits_at(const void* data, std::size_t bytes) {
  std::uint64_t bits = 0;
  if (bytes == 8) {
    std::memcpy(&bits, data, 8);
  } else if (bytes == 4) {
    std::uint32_t word = 0;
    std::memcpy(&word, data, 4);
    bits = word;
  } else {
    std::memcpy(&bits, data, bytes);
  }
  return bits;
}

okl::Value decode(const std::byte* data, ScalarKind kind, std::size_t bytes) {
  const std::uint64_t bits = bits_at(data, bytes);
  if (kind == ScalarKind::int32) return {kind, static_cast<std::int32_t>(bits)};
  if (kind == ScalarKind::float64) return {kind, 0, std::bit_cast<double>(bits)};
  if (kind == ScalarKind::float32) {
    return {kind, 0, std::bit_cast<float>(static_cast<std::uint32_t>(bits))};
  }
  return convert({ScalarKind::uint64, static_cast<std::int64_t>(bits)}, kind);
}

std::uint64_t encode(const okl::Value& value) {
  if (value.kind == ScalarKind::float64) return std::bit_cast<std::uint64_t>(value.real);
  if (value.kind == ScalarKind::float32) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(value.real));
  }
  return value.integer;
}

}  // namespace

Address Address::moved(std::int64_t count, std::size_t entry_bytes) const {
  std::int64_t sum = 0;
  if (__builtin_mul_overflow(count, entry_bytes, &sum) ||
      __builtin_add_overflow(sum, offset, &sum)) {
    sum = count < 0 ? -farthest : farthest;
  }
  return {object, object == 0 ? sum : std::clamp(sum, -farthest, farthest)};
}

okl::Value Address::packed() const {
  if (object == 0) return {ScalarKind::uint64, offset};
  const std::uint64_t bits = (most_objects | object) << offset_bits | (offset + farthest);
  return {ScalarKind::uint64, static_cast<std::int64_t>(bits)};
}

Address Address::unpack(const okl::Value& value) {
  if (value.integer >= 0) return {0, value.integer};
  return {static_cast<ObjectId>((value.integer >> offset_bits) & (most_objects - 1)),
          (value.integer & (2 * farthest + 1)) - farthest};
}

Objects::Objects(const okl::Program& program, const okl::Function& kernel, const Timeline& timeline,
                 Heap& heap, bool host_reaches_buffers)
    : program_(program),
      kernel_(kernel),
      timeline_(timeline),
      heap_(heap),
      host_reaches_buffers_(host_reaches_buffers) {
  add_object(nullptr);
}

Address Objects::add_buffer(const okl::Variable& parameter, void* address,
                            std::optional<std::size_t> bytes) {
  const ObjectId id = add_object(&parameter);
  Object& buffer = *objects_[id];
  buffer.kind = Kind::buffer;
  if (address == nullptr) return {id, 0};
  buffer.allocation = heap_.find(address);
  if (buffer.allocation == nullptr) {
    fail(parameter.place,
         fmt::format("'{}' was given a host pointer, or memory that has been freed: "
                     "{} is in none of the device's buffers",
                     parameter.name, address));
  }
  const std::size_t offset = static_cast<std::byte*>(address) - buffer.allocation->data;
  const std::size_t first = bytes ? offset : 0;
  buffer.data = buffer.allocation->data + first;
  buffer.written = &buffer.allocation->written[first];
  buffer.size = std::min(bytes.value_or(SIZE_MAX), buffer.allocation->written.size() - first);
  buffer.log = &logs_[buffer.allocation];
  return {id, static_cast<std::int64_t>(offset - first)};
}

ObjectId Objects::add_object(const okl::Variable* variable) {
  if (objects_.size() == most_objects) fail(kernel_.place, "too many @exclusive values to follow");
  Object& object = *objects_.emplace_back(std::make_unique<Object>());
  object.variable = variable;
  if (variable != nullptr && variable->storage == okl::Storage::shared) {
    object.kind = Kind::shared;
    object.log = &logs_[variable];
  }
  return objects_.size() - 1;
}

void Objects::reset(ObjectId id, std::size_t bytes) {
  Object& object = *objects_[id];
  if (bytes > largest_variable) {
    fail(object.variable != nullptr ? object.variable->place : kernel_.place,
         fmt::format("a variable of {} bytes is too large for any device", bytes));
  }
  if (object.kind == Kind::shared) {
    std::erase_if(arriving_, [id](const auto& copy) { return copy.first.object == id; });
  }
  object.own_data.resize(bytes);
  object.own_written.assign(bytes, 0);
  object.data = object.own_data.data();
  object.written = object.own_written.data();
  object.size = bytes;
}

void Objects::fill(ObjectId id, const void* bytes) {
  Object& object = *objects_[id];
  std::fill_n(object.written, object.size, 1);
  if (bytes == nullptr) {
    std::fill_n(object.data, object.size, std::byte{});
  } else {
    std::copy_n(static_cast<const std::byte*>(bytes), object.size, object.data);
  }
}

void Objects::duplicate(ObjectId to, ObjectId from) {
  const Object& source = *objects_[from];
  reset(to, source.size);
  std::copy_n(source.data, source.size, objects_[to]->data);
  std::copy_n(source.written, source.size, objects_[to]->written);
}

okl::Value Objects::load(Address from, ScalarKind kind, okl::Place place, AccessKind access) {
  const std::size_t bytes = size_of(kind);
  const Object& object = reach(from, bytes, bytes, access, place);
  const bool is_marked =
      bits_at(object.written + from.offset, bytes) == 0x0101010101010101U >> (64 - 8 * bytes);
  if (!is_marked && count_written(object, from.offset, bytes) < bytes) {
    fail_unwritten(from, bytes, place);
  }
  return decode(object.data + from.offset, kind, bytes);
}

void Objects::store(Address to, const okl::Value& value, okl::Place place, AccessKind access) {
  const std::size_t bytes = size_of(value.kind);
  const Object& object = reach(to, bytes, bytes, access, place);
  const std::uint64_t bits = encode(value);
  std::memcpy(object.data + to.offset, &bits, bytes);
  std::fill_n(object.written + to.offset, bytes, 1);
}

void Objects::store_pointer(Address to, Address pointer, okl::Place place) {
  // A buffer outlives this call's objects.
  const bool lasts =
      to.object == 0 || to.object >= objects_.size() || objects_[to.object]->kind == Kind::buffer;
  if (lasts) pointer = {0, static_cast<std::int64_t>(plain(pointer))};
  store(to, pointer.packed(), place);
}

void Objects::copy(Address to, Address from, const okl::Type* type, okl::Place place) {
  const std::size_t bytes = size_of(type);
  if (bytes == 0) return;
  const Object& source = reach(from, bytes, alignment_of(type), AccessKind::read, place);
  if (count_written(source, from.offset, bytes) == 0) fail_unwritten(from, bytes, place);
  const Object& target = reach(to, bytes, alignment_of(type), AccessKind::write, place);
  std::memmove(target.data + to.offset, source.data + from.offset, bytes);
  std::memmove(target.written + to.offset, source.written + from.offset, bytes);
  if (target.kind == Kind::buffer) make_pointers_plain(target.data + to.offset, type);
}

void Objects::start_copy(Address to, Address from, const okl::Type* type, okl::Place place) {
  copy(to, from, type, place);
  std::fill_n(reach(to, size_of(type), 1, AccessKind::write, place).written + to.offset,
              size_of(type), 0);
  arriving_.emplace_back(to, size_of(type));
}

void Objects::finish_copies() {
  for (const auto& [to, bytes] : std::exchange(arriving_, {})) {
    std::fill_n(objects_[to.object]->written + to.offset, bytes, 1);
  }
}

void Objects::make_pointers_plain(std::byte* data, const okl::Type* type) const {
  if (!holds_pointers(type)) return;
  if (type->is_pointer()) {
    const std::uint64_t address = plain(Address::unpack(decode(data, ScalarKind::uint64, 8)));
    std::memcpy(data, &address, sizeof address);
  }
  for (std::int64_t i = 0; type->is_array() && i < type->extent; ++i) {
    make_pointers_plain(data + i * size_of(type->element), type->element);
  }
  if (type->record == nullptr || type->record->is_union) return;
  for (const okl::Field& field : type->record->fields) {
    make_pointers_plain(data + field.offset, field.type);
  }
}

std::uint64_t Objects::plain(Address address) const {
  if (address.object >= objects_.size()) return address.packed().integer;
  return reinterpret_cast<std::uintptr_t>(objects_[address.object]->data) + address.offset;
}

std::size_t Objects::count_written(const Object& object, std::size_t offset, std::size_t bytes) {
  const std::uint8_t* marks = object.written + offset;
  const std::size_t count = std::count(marks, marks + bytes, 1);
  if (count == bytes || object.allocation == nullptr) return count;
  object.allocation->notice_host_writes(marks - object.allocation->written.data(), bytes);
  return std::count(marks, marks + bytes, 1);
}

Objects::Object& Objects::reach(Address& address, std::size_t bytes, std::size_t alignment,
                                AccessKind access, okl::Place place) {
  if (address.object == 0 || address.object >= objects_.size()) {
    address = resolve(address, verb_for(access), place);
  }
  Object& object = *objects_[address.object];
  if (address.offset < 0 || address.offset + bytes > object.size) {
    fail_outside(address, bytes, access, place);
  }
  if (object.kind == Kind::plain) return object;
  if ((object.kind == Kind::buffer ? plain(address) : address.offset) % alignment != 0) {
    fail(place, fmt::format("{} {} as {} bytes, which is not aligned to {}", verb_for(access),
                            name_of(address, 1), bytes, alignment));
  }
  if (timeline_.depth() > 0) {
    check_race(object, address, bytes, access, place);
  } else if (!host_reaches_buffers_) {
    fail(place, fmt::format("{} {} outside every @outer loop: that code runs on the host, which "
                            "cannot reach a GPU's memory",
                            verb_for(access), name_of(address, bytes)));
  }
  return object;
}

Address Objects::resolve(Address address, std::string_view verb, okl::Place place) {
  const std::uint64_t at = plain(address);
  if (Heap::Allocation* allocation = heap_.find(reinterpret_cast<const void*>(at))) {
    ObjectId& id = unnamed_buffers_[allocation];
    static const okl::Variable unnamed{.name = "buffer", .type = okl::void_type()};
    if (id == 0) id = add_buffer(unnamed, allocation->data, std::nullopt).object;
    return {id, static_cast<std::int64_t>(at - plain({id, 0}))};
  }
  for (ObjectId id = 1; id < objects_.size(); ++id) {
    const std::uint64_t offset = at - plain({id, 0});
    if (offset < objects_[id]->size) return {id, static_cast<std::int64_t>(offset)};
  }
  constexpr std::uint64_t first_page = 4096;
  if (at < first_page) fail(place, fmt::format("{} a null pointer", verb));
  fail(place, fmt::format("{} the address {:#x}, which is in none of the device's buffers: it is a "
                          "host pointer, or its memory has been freed",
                          verb, at));
}

void Objects::check_race(const Object& object, Address address, std::size_t bytes,
                         AccessKind access, okl::Place place) {
  const std::size_t start =
      object.allocation == nullptr ? 0 : object.data - object.allocation->data;
  const std::optional<Conflict> conflict = object.log->record(
      timeline_, object.kind == Kind::shared, access, start + address.offset, bytes, place);
  if (!conflict) return;

  const char* what = "missing barrier";
  const char* remedy = "put a @barrier between the two";
  if (conflict->relation == Relation::other_group) {
    what = "race between groups";
    remedy = "groups run in any order; use @atomic on both sides, or a later @outer loop";
  } else if (timeline_.is_this_nest(conflict->access)) {
    what = "race between @inner iterations";
    remedy = "they run at the same time; use @atomic on both sides, or a later @inner loop";
  }
  fail(place, fmt::format("{}: {} {}", what, verb_for(access), name_of(address, bytes)),
       note(conflict->access.place,
            fmt::format("the other side is this {} {}, at {}; {}", verb_for(conflict->kind),
                        name_of(address, bytes), timeline_.describe(conflict->access), remedy)));
}

}  // namespace kiln::check
