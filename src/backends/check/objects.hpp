#pragma once
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backends/check/access_log.hpp"
#include "backends/check/heap.hpp"

namespace kiln::check {

using ObjectId = std::uint32_t;

/// What a pointer holds: the object that it was made from, and a distance in bytes that may lie
/// outside it. With object 0, `offset` is a plain address that came from the host.
struct Address {
  ObjectId object = 0;
  std::int64_t offset = 0;

  /// The address `count` entries of `entry_bytes` further on. It cannot wrap back into the object.
  [[nodiscard]] Address moved(std::int64_t count, std::size_t entry_bytes = 1) const;

  /// As the 8 bytes of a pointer. The top bit, which no plain address has, marks an object.
  [[nodiscard]] okl::Value packed() const;
  [[nodiscard]] static Address unpack(const okl::Value& value);
};

/// An array that a parallel pattern's body indexes, so that messages can speak of it as the body
/// does.
struct ViewShape {
  std::string label;
  std::vector<std::int64_t> extents;
  std::vector<std::int64_t> strides;
  std::int64_t entry_bytes = 1;

  /// Such as "a(2, 3)": the entry that holds the byte at `offset`.
  [[nodiscard]] std::string entry_holding(std::int64_t offset) const;
  [[nodiscard]] std::string out_of_bounds(const std::vector<std::int64_t>& indices) const;
};

/// All the memory that one call of a kernel can reach. Every load and store goes through here, and
/// one that is wrong throws.
class Objects {
 public:
  /// `host_reaches_buffers` says whether code outside the @outer loops may use device memory.
  Objects(const okl::Program& program, const okl::Function& kernel, const Timeline& timeline,
          Heap& heap, bool host_reaches_buffers);

  /// What a pointer parameter was given. Throws unless it is null or the device's memory. Without
  /// `bytes` it is the whole allocation that holds `address`.
  Address add_buffer(const okl::Variable& parameter, void* address,
                     std::optional<std::size_t> bytes);
  /// An object for `variable`, or with null for temporary values. `reset` gives it its size.
  ObjectId add_object(const okl::Variable* variable);
  /// Starts the object's life anew, with nothing written.
  void reset(ObjectId object, std::size_t bytes);
  /// Sets an object that is not a buffer, with no check. Without `bytes`, to zeros.
  void fill(ObjectId object, const void* bytes = nullptr);
  void duplicate(ObjectId to, ObjectId from);

  /// Of a scalar or a pointer.
  [[nodiscard]] okl::Value load(Address from, okl::ScalarKind kind, okl::Place place,
                                AccessKind access = AccessKind::read);
  void store(Address to, const okl::Value& value, okl::Place place,
             AccessKind access = AccessKind::write);
  void store_pointer(Address to, Address pointer, okl::Place place);
  /// Of a vector, an array or a record. It may have parts that were not written, but not only
  /// those.
  void copy(Address to, Address from, const okl::Type* type, okl::Place place);

  /// An asynchronous copy, whose destination cannot be read before `finish_copies`.
  void start_copy(Address to, Address from, const okl::Type* type, okl::Place place);
  void finish_copies();

  /// The address as the host or an integer would hold it.
  [[nodiscard]] std::uint64_t plain(Address address) const;

  /// Such as "x[3]" or "tile[1][2]": the entry of `bytes` bytes at `address`.
  [[nodiscard]] std::string name_of(Address address, std::size_t bytes) const;

  /// Makes `name_of` speak of the object that starts at `first` as a view.
  void set_view(Address first, ViewShape view) { objects_[first.object]->view = std::move(view); }
  [[nodiscard]] bool lacks_view(Address first) const {
    return first.object != 0 && first.object < objects_.size() && !objects_[first.object]->view;
  }

  /// Throws for a fault in the present iteration.
  [[noreturn]] void fail(okl::Place place, const std::string& message,
                         const std::string& notes = "") const;

 private:
  enum class Kind : std::uint8_t { buffer, shared, plain };

  struct Object {
    Kind kind = Kind::plain;
    const okl::Variable* variable = nullptr;
    std::byte* data = nullptr;
    std::uint8_t* written = nullptr;
    std::size_t size = 0;
    Heap::Allocation* allocation = nullptr;  // Of a buffer. Buffers in one allocation share a log.
    AccessLog* log = nullptr;
    std::optional<ViewShape> view;
    std::vector<std::byte> own_data;
    std::vector<std::uint8_t> own_written;
  };

  /// Checks all but that the bytes were written. It may replace a plain address.
  Object& reach(Address& address, std::size_t bytes, std::size_t alignment, AccessKind access,
                okl::Place place);
  Address resolve(Address address, std::string_view verb, okl::Place place);
  void check_race(const Object& object, Address address, std::size_t bytes, AccessKind access,
                  okl::Place place);
  /// How many of the bytes have been written.
  static std::size_t count_written(const Object& object, std::size_t offset, std::size_t bytes);
  void make_pointers_plain(std::byte* data, const okl::Type* type) const;
  [[noreturn]] void fail_outside(Address address, std::size_t bytes, AccessKind access,
                                 okl::Place place) const;
  [[noreturn]] void fail_unwritten(Address address, std::size_t bytes, okl::Place place) const;
  [[nodiscard]] std::string note(okl::Place place, const std::string& message) const;

  const okl::Program& program_;
  const okl::Function& kernel_;
  const Timeline& timeline_;
  Heap& heap_;
  bool host_reaches_buffers_;
  std::vector<std::unique_ptr<Object>> objects_;
  std::vector<std::pair<Address, std::size_t>> arriving_;  // Where, and how many bytes.
  std::map<const void*, AccessLog> logs_;                  // By allocation or @shared variable.
  std::map<const Heap::Allocation*, ObjectId> unnamed_buffers_;
};

}  // namespace kiln::check
