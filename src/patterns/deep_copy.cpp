#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "kiln/patterns.hpp"
#include "patterns/view.hpp"
#include "runtime/capture.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using detail::SharedView;
using detail::TypeInfo;
using detail::ViewState;

/// Up to this many entries, a loop on the host is quicker than building a kernel.
constexpr Index most_entries_in_a_loop = 1 << 18;

/// The body that sets each entry of a view, for one rank and one type.
struct Assignment {
  Assignment(int rank, const TypeInfo& element, bool is_fill)
      : type{element.scalar, element.size, element.alignment, nullptr} {
    std::string parameters = "long i0";
    std::string indices = rank == 0 ? "" : "i0";
    for (int i = 1; i < rank; ++i) {
      parameters += fmt::format(", long i{}", i);
      indices += fmt::format(", i{}", i);
    }
    text = fmt::format("({}) {{ to({}) = from{}; }}", parameters, indices,
                       is_fill ? "" : "(" + indices + ")");
    site = {{text.c_str(), "deep_copy", 1, nullptr}, "(to, from)", "()"};
  }

  TypeInfo type;
  std::string text;
  detail::Site site{};
};

Assignment& assignment_for(const ViewState& view, bool is_fill) {
  static auto& mutex = *new detail::ForkSafeMutex;
  static auto& made = *new std::map<std::tuple<int, ElementType, std::size_t, std::size_t, bool>,
                                    Assignment>;  // Never freed, so that it serves until the end.
  const TypeInfo& type = *view.type;
  const std::lock_guard lock(mutex);
  return made
      .try_emplace({view.rank, type.scalar, type.size, type.alignment, is_fill}, view.rank, type,
                   is_fill)
      .first->second;
}

void assign_on_host(const ViewState& to, std::byte* target, const std::byte* source,
                    const std::array<Index, max_rank>& source_strides, const patterns::Order& order,
                    int levels) {
  const std::size_t bytes = to.type->size;
  if (levels == 0) return void(std::memcpy(target, source, bytes));
  const int dimension = order[levels - 1];
  for (Index i = 0; i < to.extents[dimension]; ++i) {
    assign_on_host(to, target + i * to.strides[dimension] * bytes,
                   source + i * source_strides[dimension] * bytes, source_strides, order,
                   levels - 1);
  }
}

bool is_recording(const Device& device) {
  return detail::recording(*detail::Access::state(device)->hardware) != nullptr;
}

/// Sets each entry of `to` from a view on the same device, or else from `value`.
void assign(const ViewState& to, const ViewState* from, const void* value) {
  const Device device = to.memory.device();
  const DeviceInfo& info = device.info();
  if (!info.has_separate_memory && !is_recording(device) &&
      (to.size <= most_entries_in_a_loop || info.compute_units == 1)) {
    assign_on_host(to, static_cast<std::byte*>(to.memory.address()),
                   static_cast<const std::byte*>(from != nullptr ? from->memory.address() : value),
                   from != nullptr ? from->strides : std::array<Index, max_rank>{},
                   patterns::order_of(to), to.rank);
    return;
  }
  Assignment& assignment = assignment_for(to, from == nullptr);
  detail::IndexSpace space;
  space.rank = std::max(to.rank, 1);
  for (int i = 0; i < space.rank; ++i)
    space.dimensions[i] = {0, i < to.rank ? to.extents[i] : 1, 0};
  const std::array<detail::Capture, 2> captures{
      {{&to, nullptr, &assignment.type, false}, {from, value, &assignment.type, true}}};
  detail::run({detail::Pattern::loop, &device, space, assignment.site, captures, {}});
}

bool have_one_layout(const ViewState& a, const ViewState& b) {
  for (int i = 0; i < a.rank; ++i) {
    if (a.extents[i] > 1 && a.strides[i] != b.strides[i]) return false;
  }
  return true;
}

/// A packed copy of `view` on `device`. Unless that is its own device, it must be contiguous.
SharedView staged(const Device& device, const ViewState& view) {
  SharedView copy =
      patterns::allocate_like(device, view, patterns::order_of(view), {.is_zeroed = false});
  if (detail::is_contiguous(view)) {
    copy->memory.copy_from(view.memory);
  } else {
    assign(*copy, &view, nullptr);
  }
  return copy;
}

void copy_entries(const ViewState& to, const ViewState& from) {
  const Device device = to.memory.device();
  const bool is_local = device == from.memory.device();
  if (have_one_layout(to, from) && detail::is_contiguous(to)) {
    to.memory.copy_from(from.memory);
  } else if (!is_local && !detail::is_contiguous(from)) {
    copy_entries(to, *staged(from.memory.device(), from));
  } else if (!is_local || to.memory.overlaps(from.memory)) {
    assign(to, staged(device, from).get(), nullptr);
  } else {
    assign(to, &from, nullptr);
  }
}

void require_memory(const ViewState& view) {
  require(!view.is_scratch, "deep_copy cannot reach the scratch array '{}'", view.label);
  require(view.rank > 0 || view.size == 1, "deep_copy was given a view that has no memory");
}

/// Makes it safe for the host to touch the view, if it may and the work has been queued.
void settle(const ViewState& view) {
  if (view.host == nullptr) return;
  const Device device = view.memory.device();
  if (!is_recording(device)) device.finish();
}

}  // namespace

void detail::copy_view(const ViewState& to, const ViewState& from) {
  require_memory(to);
  require_memory(from);
  require(
      to.extents == from.extents,
      "deep_copy needs equal extents, but the destination '{}' has {} and the source '{}' has {}",
      to.label, patterns::describe_extents(to), from.label, patterns::describe_extents(from));
  if (to.size == 0) return;
  if (to.memory.address() != from.memory.address() || !have_one_layout(to, from) ||
      to.memory.device() != from.memory.device()) {
    copy_entries(to, from);
  }
  settle(to);
  settle(from);
}

void detail::fill_view(const ViewState& to, const void* value) {
  require_memory(to);
  if (to.size == 0) return;
  const std::span bytes(static_cast<const std::byte*>(value), to.type->size);
  if (is_contiguous(to) &&
      std::count(bytes.begin(), bytes.end(), std::byte{0}) == std::ssize(bytes)) {
    to.memory.zero();
  } else {
    assign(to, nullptr, value);
  }
  settle(to);
}

void detail::read_view(void* to, const ViewState& from) {
  require_memory(from);
  from.memory.read_bytes({static_cast<std::byte*>(to), from.type->size});
}

}  // namespace kiln
