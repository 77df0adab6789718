#include <algorithm>
#include <cstdint>
#include <limits>

#include "kiln/buffer.hpp"
#include "kiln/interop.hpp"
#include "runtime/capture.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

using detail::Access;
using detail::Allocation;

backend::Address address_of(const Memory& memory) {
  return {memory.address(), memory.kind() == MemoryKind::pinned};
}

backend::Address address_of(std::span<const std::byte> host) {
  return {const_cast<std::byte*>(host.data()), true};
}

void check_fit(std::size_t bytes, const Memory& memory, std::string_view direction) {
  require(bytes <= memory.size_bytes(), "cannot copy {} bytes {} a buffer of {} bytes", bytes,
          direction, memory.size_bytes());
}

/// Copies through the host, a block at a time, in an order that is safe if the two overlap.
void copy_through_host(const Memory& destination, const Memory& source) {
  constexpr std::size_t block_bytes = 1 << 22;
  const std::size_t total = source.size_bytes();
  const bool backwards = std::less<>()(source.address(), destination.address());
  std::vector<std::byte> block;
  for (std::size_t done = 0; done < total; done += block.size()) {
    block.resize(std::min(block_bytes, total - done));
    const std::size_t first = backwards ? total - done - block.size() : done;
    source.slice_bytes(first, block.size()).read_bytes(block);
    destination.slice_bytes(first, block.size()).write_bytes(block);
  }
}

void borrow(const Device& device, void* address, std::size_t bytes) {
  require(bytes <= PTRDIFF_MAX, "cannot wrap {} bytes; is the count negative?", bytes);
  require(address != nullptr || bytes == 0, "cannot wrap {} bytes at a null address", bytes);
  const detail::Hardware& hardware = *Access::state(device)->hardware;
  hardware.require_own();
  if (bytes != 0) hardware.driver->borrow(address, bytes);
}

void count_allocation(detail::DeviceState& device, std::size_t bytes) {
  const std::size_t held = device.allocated_bytes += bytes;
  std::size_t peak = device.peak_allocated_bytes;
  while (peak < held && !device.peak_allocated_bytes.compare_exchange_weak(peak, held)) {
  }
}

}  // namespace

bool detail::Hardware::reaches(const Memory& memory) const {
  if (memory.empty()) return true;
  if (Access::allocation(memory)->device->hardware->memory_space != memory_space) {
    return backend->is_host && memory.is_host_accessible();
  }
  return memory.kind() != MemoryKind::pinned || driver->kernels_reach_pinned_memory();
}

std::size_t detail::bytes_of_entries(std::size_t count, std::size_t entry_bytes) {
  if (count > std::numeric_limits<std::size_t>::max() / 4 / entry_bytes) {
    fail(ErrorKind::out_of_memory,
         "out of memory: {} entries of {} bytes are more than any device has; is the count "
         "negative?",
         count, entry_bytes);
  }
  return count * entry_bytes;
}

Memory Device::allocate_entries(std::size_t count, std::size_t entry_bytes, MemoryKind kind) const {
  const std::size_t bytes = detail::bytes_of_entries(count, entry_bytes);
  if (bytes == 0) return wrap_bytes(nullptr, 0, kind);
  state_->hardware->require_own();
  void* address = state_->hardware->driver->allocate(bytes, kind);
  if (address == nullptr) {
    fail(ErrorKind::out_of_memory,
         "out of memory on {}: cannot allocate {} more; Kiln holds {} of its {}", name(),
         describe_bytes(bytes), describe_bytes(allocated_bytes()),
         describe_bytes(info().memory_bytes));
  }
  count_allocation(*state_, bytes);
  const auto release = [bytes](Allocation* allocation) {
    const detail::Hardware& hardware = *allocation->device->hardware;
    if (!hardware.is_inherited()) {
      hardware.driver->release(allocation->address, bytes, allocation->kind);
    }
    allocation->device->allocated_bytes -= bytes;
    delete allocation;
  };
  return Access::memory({new Allocation{state_, static_cast<std::byte*>(address), kind}, release},
                        bytes);
}

Memory Device::allocate_bytes(std::size_t count, MemoryKind kind) const {
  return allocate_entries(count, 1, kind);
}

Memory Device::wrap_bytes(void* address, std::size_t count, MemoryKind kind) const {
  borrow(*this, address, count);
  return Access::memory(
      std::make_shared<Allocation>(Allocation{state_, static_cast<std::byte*>(address), kind}),
      count);
}

Memory wrap_owned(const Device& device, void* address, std::size_t bytes,
                  std::shared_ptr<const void> owner) {
  borrow(device, address, bytes);
  auto release = [owner = std::move(owner)](Allocation* allocation) mutable {
    const std::unique_ptr<Allocation> released(allocation);
    try {
      released->device->finish_streams();
    } catch (const Error&) {
      return;  // The device's next call reports its fault.
    }
    owner.reset();
  };
  return Access::memory(
      {new Allocation{Access::state(device), static_cast<std::byte*>(address)}, std::move(release)},
      bytes);
}

std::size_t Device::allocated_bytes() const noexcept { return state_->allocated_bytes; }

std::size_t Device::peak_allocated_bytes() const noexcept { return state_->peak_allocated_bytes; }

MemoryKind Memory::kind() const noexcept {
  return allocation_ ? allocation_->kind : MemoryKind::device;
}

Device Memory::device() const {
  require(has_device(), "this buffer was default-constructed, and belongs to no device");
  return Access::device(allocation_->device);
}

void* Memory::address() const noexcept {
  return empty() || !allocation_ ? nullptr : allocation_->address + offset_bytes_;
}

bool Memory::is_host_accessible() const noexcept {
  return !allocation_ || kind() != MemoryKind::device ||
         !allocation_->device->hardware->info.has_separate_memory;
}

bool Memory::overlaps(const Memory& other) const noexcept {
  const auto first = reinterpret_cast<std::uintptr_t>(address());
  const auto second = reinterpret_cast<std::uintptr_t>(other.address());
  return first != 0 && second != 0 && first < second + other.size_bytes_ &&
         second < first + size_bytes_;
}

Memory Memory::slice_entries(std::size_t first, std::size_t count, std::size_t entry_bytes) const {
  const std::size_t entries = size_bytes_ / entry_bytes;
  require(first <= entries && count <= entries - first,
          "a slice of {} {} from {} does not fit a buffer of {}", count,
          entry_bytes == 1 ? "bytes" : "entries", first, entries);
  Memory slice = *this;
  slice.offset_bytes_ += first * entry_bytes;
  slice.size_bytes_ = count * entry_bytes;
  return slice;
}

Memory Memory::slice_bytes(std::size_t first, std::size_t count) const {
  return slice_entries(first, count, 1);
}

Memory Memory::with_element_type(ElementType type) const {
  Memory view = *this;
  view.element_type_ = type;
  return view;
}

void Memory::check_entries(std::size_t entry_bytes, std::size_t alignment) const {
  require(size_bytes_ % entry_bytes == 0, "{} bytes are not a whole number of {}-byte entries",
          size_bytes_, entry_bytes);
  require(reinterpret_cast<std::uintptr_t>(address()) % alignment == 0,
          "memory that starts {} bytes into its allocation is not aligned to {} bytes",
          offset_bytes_, alignment);
}

void Memory::write_bytes_async(std::span<const std::byte> source) const {
  check_fit(source.size(), *this, "into");
  if (source.empty()) return;
  detail::submit(*allocation_->device, [self = *this, source](backend::Queue& queue) {
    queue.copy(address_of(self), address_of(source), source.size());
  });
}

void Memory::read_bytes_async(std::span<std::byte> destination) const {
  check_fit(destination.size(), *this, "out of");
  if (destination.empty()) return;
  detail::submit(*allocation_->device, [self = *this, destination](backend::Queue& queue) {
    queue.copy(address_of(destination), address_of(self), destination.size());
  });
}

void Memory::write_bytes(std::span<const std::byte> source) const {
  check_fit(source.size(), *this, "into");
  if (source.empty()) return;
  detail::refuse_in_capture(*allocation_->device->hardware, "make a blocking copy");
  const auto stream = allocation_->device->current_stream();
  stream->queue().copy(address_of(*this), address_of(source), source.size());
  stream->queue().finish();
}

void Memory::read_bytes(std::span<std::byte> destination) const {
  check_fit(destination.size(), *this, "out of");
  if (destination.empty()) return;
  detail::refuse_in_capture(*allocation_->device->hardware, "make a blocking copy");
  const auto stream = allocation_->device->current_stream();
  stream->queue().copy(address_of(destination), address_of(*this), destination.size());
  stream->queue().finish();
}

void Memory::copy_from(const Memory& source) const {
  check_fit(source.size_bytes_, *this, "into");
  if (source.empty()) return;
  const detail::Hardware& here = *allocation_->device->hardware;
  const detail::Hardware& there = *source.allocation_->device->hardware;
  const bool is_local = here.name == there.name;
  if (is_local && address() == source.address()) return;
  if (!is_local) {
    detail::refuse_in_capture(here, "copy from another device");
    detail::refuse_in_capture(there, "copy to another device");
  }
  if (is_local && !slice_bytes(0, source.size_bytes_).overlaps(source)) {
    detail::submit(*allocation_->device, [self = *this, source](backend::Queue& queue) {
      queue.copy(address_of(self), address_of(source), source.size_bytes_);
    });
  } else if (!is_local && there.backend->is_host && !overlaps(source)) {
    write_bytes({static_cast<const std::byte*>(source.address()), source.size_bytes_});
  } else if (!is_local && here.backend->is_host && !overlaps(source)) {
    source.read_bytes({static_cast<std::byte*>(address()), source.size_bytes_});
  } else {
    copy_through_host(*this, source);
  }
}

void Memory::zero() const {
  if (empty()) return;
  detail::submit(*allocation_->device, [self = *this](backend::Queue& queue) {
    queue.zero(address_of(self), self.size_bytes_);
  });
}

}  // namespace kiln
