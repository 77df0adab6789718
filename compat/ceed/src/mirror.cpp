#include "mirror.hpp"

#include <cstdlib>
#include <cstring>
#include <span>

namespace kiln::ceed {
namespace {

void reorder(const Restriction& from, const Memory& values, const Restriction& to,
             const Memory& result) {
  const auto by_element = from.device().allocate<double>(from.size_by_element());
  from.gather(Buffer<double>(values), by_element);
  result.zero();
  to.scatter_add(by_element, Buffer<double>(result));
}

bool same_shape(const Restriction& a, const Restriction& b) {
  return a.element_count() == b.element_count() && a.components() == b.components();
}

}  // namespace

std::size_t Mirror::index(CeedMemType where) const {
  const int value = where;
  check(value == CEED_MEM_HOST || value == CEED_MEM_DEVICE, CEED_ERROR_MINOR,
        "{} is not a CeedMemType", value);
  return ceed_->is_host() ? CEED_MEM_DEVICE : where;
}

void Mirror::check_access(Access access) const {
  check(!has_writer_, CEED_ERROR_ACCESS,
        "Cannot grant {} {}{} access, the access lock is already in use", names_.type,
        access == Access::read ? "read-only " : "", names_.content);
  check(access == Access::read || readers_ == 0, CEED_ERROR_ACCESS,
        "Cannot grant {} {} access, a process has read access", names_.type, names_.content);
}

void Mirror::check_unlocked(const char* action) const {
  check(!has_writer_, CEED_ERROR_ACCESS, "Cannot {} {}, the writable access lock is in use", action,
        names_.type);
  check(readers_ == 0, CEED_ERROR_ACCESS, "Cannot {} {}, a process has read access", action,
        names_.type);
}

void Mirror::make_room(std::size_t which) {
  Side& side = sides_[which];
  if (side.address != nullptr || side.memory.has_device()) return;
  if (!side.own.has_device()) {
    side.own = (which == CEED_MEM_HOST ? Device("serial") : ceed_->device).allocate_bytes(bytes_);
    // An operator or a strided write may leave entries untouched, which callers then read.
    side.own.zero();
  }
  side.memory = side.own;
  side.address = side.own.address();
}

Mirror::Side& Mirror::reach(CeedMemType where, Access access) {
  check_access(access);
  const std::size_t which = index(where);
  Side& side = sides_[which];
  Side& other = sides_[1 - which];
  check(access == Access::overwrite || is_set() || bytes_ == 0, CEED_ERROR_BACKEND,
        "this {} has no valid data: give it values or an {} first", names_.type, names_.content);
  make_room(which);
  if (packing_ && is_packed_valid_ && !has_plain_copy() && access != Access::overwrite) {
    make_room(CEED_MEM_DEVICE);
    reorder(packing_->packed, packed_, packing_->plain, sides_[CEED_MEM_DEVICE].memory);
    sides_[CEED_MEM_DEVICE].is_valid = true;
  }
  if (!side.is_valid && other.is_valid && access != Access::overwrite) {
    const std::span host(static_cast<std::byte*>(sides_[CEED_MEM_HOST].address), bytes_);
    if (which == CEED_MEM_HOST) {
      other.memory.read_bytes(host);
    } else {
      side.memory.write_bytes(host);
    }
  }
  side.is_valid = true;
  if (access != Access::read) {
    other.is_valid = is_packed_valid_ = false;
    ++state_;
  }
  return side;
}

const Memory& Mirror::packed(const Packing& order, Access access) {
  check_access(access);
  const bool is_ready = packing_ && is_packed_valid_ && same_shape(packing_->plain, order.plain);
  if (!is_ready) {
    const Memory plain = access == Access::overwrite ? Memory() : on_device(Access::read);
    if (packed_.empty()) {
      // Most point data is never looked at, and then takes room once.
      Side& side = sides_[CEED_MEM_DEVICE];
      if (access == Access::overwrite && !side.was_lent) side = {};
      packed_ = ceed_->device.allocate_bytes(bytes_);
    }
    if (access != Access::overwrite) reorder(order.plain, plain, order.packed, packed_);
    packing_ = order;
    is_packed_valid_ = true;
  }
  if (access != Access::read) {
    sides_[0].is_valid = sides_[1].is_valid = false;
    ++state_;
  }
  return packed_;
}

bool Mirror::zero_packed() {
  if (!packing_ || !is_packed_valid_ || !can_pack(true)) return false;
  packed(*packing_, Access::overwrite).zero();
  return true;
}

void Mirror::reset(std::size_t bytes, const void* next) {
  check_access(Access::overwrite);
  for (Side& side : sides_) {
    if (side.address == next && bytes <= bytes_) {
      side.memory = side.memory.has_device() ? side.memory.slice_bytes(0, bytes) : Memory();
    } else {
      side = {.own = bytes == bytes_ ? side.own : Memory()};
    }
  }
  bytes_ = bytes;
}

void Mirror::set(CeedMemType where, CeedCopyMode mode, void* data) {
  check_access(Access::overwrite);
  const std::size_t which = index(where);
  const bool is_on_host = ceed_->is_host() || where == CEED_MEM_HOST;
  if (mode == CEED_COPY_VALUES) {
    const Side& side = reach(where, Access::overwrite);
    if (data == nullptr || data == side.address || bytes_ == 0) return;
    if (is_on_host) {
      std::memmove(side.address, data, bytes_);
    } else {
      side.memory.copy_from(ceed_->device.wrap_bytes(data, bytes_));
      ceed_->hand_over();
    }
    return;
  }
  check(data != nullptr || bytes_ == 0, CEED_ERROR_MINOR, "the {} of this {} is a null pointer",
        names_.content, names_.type);
  Side& side = sides_[which];
  if (mode == CEED_OWN_POINTER && side.adopted.get() != data) {
    side.adopted = {data, is_on_host ? free : vendor_free(ceed_->device)};
  } else if (side.adopted.get() != data) {
    side.adopted = nullptr;
  }
  side.address = data;
  side.memory = which == CEED_MEM_HOST ? Memory() : ceed_->device.wrap_bytes(data, bytes_);
  side.is_borrowed = mode == CEED_USE_POINTER;
  side.is_valid = true;
  sides_[1 - which].is_valid = is_packed_valid_ = false;
  ++state_;
}

void* Mirror::take(CeedMemType where) {
  check_unlocked("take the memory of a");
  if (bytes_ == 0 && !is_borrowed(where)) return nullptr;
  check(is_borrowed(where), CEED_ERROR_BACKEND,
        "this {} has nothing borrowed on the {}: only what came with CEED_USE_POINTER can be taken",
        names_.type, CeedMemTypes[where]);
  sync(where);
  Side& side = sides_[index(where)];
  void* data = side.address;
  side = {.own = side.own, .was_lent = side.was_lent};
  ++state_;
  return data;
}

void* Mirror::surrender(CeedMemType where) {
  Side& side = reach(where, Access::read);
  return side.adopted ? side.adopted.release() : side.address;
}

void Mirror::sync(CeedMemType where) {
  check(!has_writer_, CEED_ERROR_ACCESS, "Cannot sync {}, the access lock is already in use",
        names_.type);
  reach(where, Access::read);
  if (where == CEED_MEM_DEVICE) ceed_->hand_over();
}

void* Mirror::lock(CeedMemType where, Access access) {
  // On a CPU, libCEED leaves the old values under a writer, who may set only some.
  if (access == Access::overwrite && is_packed_valid_ && ceed_->is_host()) access = Access::modify;
  Side& side = reach(where, access);
  side.was_lent = true;
  if (where == CEED_MEM_DEVICE) ceed_->hand_over();
  if (access == Access::read) {
    ++readers_;
  } else {
    has_writer_ = true;
  }
  return side.address;
}

void Mirror::unlock(Access access) {
  check(access == Access::read ? readers_ > 0 : has_writer_, CEED_ERROR_ACCESS,
        "Cannot restore {} {} {}access, access was not granted", names_.type, names_.content,
        access == Access::read ? "read " : "");
  if (access == Access::read) {
    --readers_;
  } else {
    has_writer_ = false;
    ++state_;
  }
}

}  // namespace kiln::ceed
