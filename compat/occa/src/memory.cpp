#include "occa/memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <ostream>

#include "state.hpp"

namespace occa {

using namespace detail;

memory null;

namespace {

/// A type with no size, such as `dtype::none`, counts in bytes.
std::size_t entry_bytes(const dtype_t& type) { return std::max(type.bytes(), 1); }

void hold(MemoryState& state, const kiln::Memory& data, const dtype_t& type) {
  state.memory = data.with_element_type(element_type(type));
  state.dtype = type;
  state.length = state.memory.size_bytes() / entry_bytes(type);
}

std::size_t to_bytes(dim_t count, std::size_t unit_bytes, const char* what) {
  if (count < 0 || static_cast<std::size_t>(count) > PTRDIFF_MAX / unit_bytes) {
    throw exception(fmt::format("the {} {} is out of range", what, count));
  }
  return count * unit_bytes;
}

std::size_t unit_bytes(const MemoryState& state, Unit unit) {
  return unit == Unit::bytes ? 1 : entry_bytes(state.dtype);
}

std::size_t copied_bytes(const MemoryState& state, const Copy& range) {
  return range.count == -1 ? state.memory.size_bytes()
                           : to_bytes(range.count, unit_bytes(state, range.unit), "count");
}

kiln::Memory part(const MemoryState& state, Unit unit, dim_t offset, std::size_t bytes) {
  const std::size_t first = to_bytes(offset, unit_bytes(state, unit), "offset");
  if (first + bytes <= state.memory.size_bytes()) return state.memory.slice_bytes(first, bytes);
  const bool may_want_bytes = unit == Unit::entries && state.dtype.bytes() > 1;
  throw exception(fmt::format(
      "cannot copy {} bytes at byte {} of a memory of {} bytes{}", bytes, first,
      state.memory.size_bytes(),
      may_want_bytes ? "; counts are in entries, unless OCCA_API_VERSION is defined as 1" : ""));
}

memory make_memory(DeviceState& owner, const kiln::Memory& data, const dtype_t& type,
                   const json& props, std::shared_ptr<void> adopted = nullptr) {
  const auto state = make_state<MemoryState>(owner, props);
  hold(*state, data, type);
  state->adopted = std::move(adopted);
  return Access::handle<memory>(state);
}

kiln::MemoryKind kind_of(const json& props) {
  if (props["host"]) return kiln::MemoryKind::pinned;
  return props["unified"] ? kiln::MemoryKind::shared : kiln::MemoryKind::device;
}

std::size_t allocation_bytes(dim_t entries, const dtype_t& type) {
  if (type.bytes() == 0 && type != dtype::void_) {
    throw exception(
        fmt::format("cannot allocate entries of the dtype '{}', which has no size", type.name()));
  }
  return to_bytes(entries, entry_bytes(type), "number of entries");
}

void require_host_address(const void* address, std::size_t bytes) {
  if (address == nullptr && bytes > 0) throw exception("cannot copy to or from a null pointer");
}

const kiln::MemoryPool& kiln_pool(const memoryPool& handle) {
  return *state_of<PoolState>(handle).pool;
}

}  // namespace

void detail::copy(const memory& destination, const void* source, const Copy& range,
                  const json& props) {
  const auto* state = find_state<MemoryState>(destination);
  if (state == nullptr) return;
  const std::span bytes(static_cast<const std::byte*>(source), copied_bytes(*state, range));
  require_host_address(source, bytes.size());
  adapted([&] {
    const kiln::Memory target = part(*state, range.unit, range.destination_offset, bytes.size());
    props["async"] ? target.write_bytes_async(bytes) : target.write_bytes(bytes);
  });
}

void detail::copy(void* destination, const memory& source, const Copy& range, const json& props) {
  const auto* state = find_state<MemoryState>(source);
  if (state == nullptr) return;
  const std::span bytes(static_cast<std::byte*>(destination), copied_bytes(*state, range));
  require_host_address(destination, bytes.size());
  adapted([&] {
    const kiln::Memory origin = part(*state, range.unit, range.source_offset, bytes.size());
    props["async"] ? origin.read_bytes_async(bytes) : origin.read_bytes(bytes);
  });
}

void detail::copy(const memory& destination, const memory& source, const memory& counted,
                  const Copy& range) {
  copy(destination, source, counted, range, {});
}

void detail::copy(const memory& destination, const memory& source, const memory& counted,
                  const Copy& range, const json& props) {
  if (!counted.isInitialized() || range.count == 0) return;
  const std::size_t bytes = copied_bytes(state_of<MemoryState>(counted), range);
  if (bytes == 0) return;
  adapted([&] {
    const kiln::Memory to =
        part(state_of<MemoryState>(destination), range.unit, range.destination_offset, bytes);
    const kiln::Memory from =
        part(state_of<MemoryState>(source), range.unit, range.source_offset, bytes);
    to.copy_from(from);
    // Clients read or reuse pinned memory as soon as the call returns.
    if ((to.is_host_accessible() || from.is_host_accessible()) && !props["async"])
      to.device().finish();
  });
}

memory device::malloc(dim_t entries, const dtype_t& type, const void* source,
                      const json& props) const {
  auto& state = state_of<DeviceState>(*this);
  if (entries == 0) return {};
  const std::size_t bytes = allocation_bytes(entries, type);
  const json all = memoryProperties(props);
  if (source != nullptr && state.mode.is_cpu && all["use_host_pointer"]) {
    return wrapMemory(source, entries, type, props);
  }
  return adapted([&] {
    const kiln::Memory data = state.device->allocate_bytes(bytes, kind_of(all));
    if (source != nullptr) data.write_bytes({static_cast<const std::byte*>(source), bytes});
    return make_memory(state, data, type, all);
  });
}

memory device::malloc(dim_t entries, const dtype_t& type, const memory& source,
                      const json& props) const {
  memory result = malloc(entries, type, nullptr, props);
  if (source.isInitialized()) copy(result, source, result, {});
  return result;
}

memory device::wrapMemory(const void* address, dim_t entries, const dtype_t& type,
                          const json& props) const {
  auto& state = state_of<DeviceState>(*this);
  const json all = memoryProperties(props);
  return adapted([&] {
    void* start = const_cast<void*>(address);
    const kiln::Memory data =
        state.device->wrap_bytes(start, allocation_bytes(entries, type), kind_of(all));
    std::shared_ptr<void> adopted;
    if (state.mode.is_cpu && all["own_host_pointer"]) adopted.reset(start, std::free);
    return make_memory(state, data, type, all, adopted);
  });
}

void* memory::address() const {
  const auto* state = find_state<MemoryState>(*this);
  return state != nullptr ? state->memory.address() : nullptr;
}

void* memory::unwrap() { return &(state_of<MemoryState>(*this).native = address()); }

void memory::setDtype(const dtype_t& type) {
  auto& state = state_of<MemoryState>(*this);
  hold(state, state.memory, type);
}

const dtype_t& memory::dtype() const {
  return isInitialized() ? state_of<MemoryState>(*this).dtype : dtype::none;
}

udim_t memory::byte_size() const {
  const auto* state = find_state<MemoryState>(*this);
  return state != nullptr ? state->memory.size_bytes() : 0;
}

udim_t memory::length() const {
  const auto* state = find_state<MemoryState>(*this);
  return state != nullptr ? state->length : 0;
}

memory memory::slice(dim_t offset, dim_t count) const {
  const auto* state = find_state<MemoryState>(*this);
  if (state == nullptr) return {};
  const auto entries = static_cast<dim_t>(length());
  if (offset < 0 || offset > entries || count < -1 || count > entries - offset) {
    throw exception(fmt::format("cannot slice {} entries at entry {} of a memory of {} entries",
                                count == -1 ? "the" : std::to_string(count), offset, entries));
  }
  const std::size_t size = entry_bytes(state->dtype);
  const std::size_t bytes = count == -1 ? byte_size() - offset * size : count * size;
  return make_memory(*state->owner, state->memory.slice_bytes(offset * size, bytes), state->dtype,
                     state->props, state->adopted);
}

memory memory::cast(const dtype_t& type) const {
  memory view = slice(0);
  if (view.isInitialized()) view.setDtype(type);
  return view;
}

memory memory::clone() const {
  if (byte_size() == 0) return {};
  memory result =
      getDevice().malloc(static_cast<dim_t>(byte_size()), dtype::byte, *this, properties());
  result.setDtype(dtype());
  return result;
}

void memory::detach() {
  // Never destroyed, so the allocations outlive every static handle.
  static auto& kept = *new std::vector<std::pair<kiln::Memory, std::shared_ptr<void>>>;
  static std::mutex mutex;
  if (const auto* state = find_state<MemoryState>(*this)) {
    const std::lock_guard lock(mutex);
    kept.emplace_back(state->memory, state->adopted);
  }
  free();
}

std::ostream& operator<<(std::ostream& out, const memory& handle) {
  return out << handle.properties();
}

memoryPool device::createMemoryPool(const json& props) const {
  auto& state = state_of<DeviceState>(*this);
  const auto pool = make_state<PoolState>(state, memoryProperties(props));
  adapted([&] { pool->pool.emplace(*state.device, kind_of(pool->props)); });
  return Access::handle<memoryPool>(pool);
}

memory memoryPool::reserve(dim_t entries, const dtype_t& type) {
  const auto& state = state_of<PoolState>(*this);
  if (entries == 0) return {};
  return adapted([&] {
    return make_memory(*state.owner, state.pool->reserve_bytes(allocation_bytes(entries, type)),
                       type, state.props);
  });
}

udim_t memoryPool::size() const { return isInitialized() ? kiln_pool(*this).size_bytes() : 0; }
udim_t memoryPool::reserved() const {
  return isInitialized() ? kiln_pool(*this).reserved_bytes() : 0;
}
udim_t memoryPool::numReservations() const {
  return isInitialized() ? kiln_pool(*this).reservation_count() : 0;
}
udim_t memoryPool::alignment() const { return isInitialized() ? kiln_pool(*this).alignment() : 0; }

void memoryPool::setAlignment(udim_t bytes) {
  adapted([&] { kiln_pool(*this).set_alignment(bytes); });
}

void memoryPool::resize(udim_t bytes) {
  adapted([&] { kiln_pool(*this).resize(bytes); });
}

void memoryPool::shrinkToFit() {
  adapted([&] { kiln_pool(*this).shrink_to_fit(); });
}

}  // namespace occa
