#include "patterns/view.hpp"

#include <algorithm>
#include <numeric>

#include "kiln/team.hpp"
#include "runtime/state.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

using detail::Indices;
using detail::SharedView;
using detail::TypeInfo;
using detail::ViewState;

/// Far past any memory, and low enough that sums of offsets cannot overflow.
constexpr Index most_entries = Index{1} << 56;

Index checked_product(const ViewState& view, Index a, Index b) {
  if (b != 0 && a > most_entries / b) {
    fail(ErrorKind::out_of_memory, "the view '{}', of {}, is larger than any device's memory",
         view.label, patterns::describe_extents(view));
  }
  return a * b;
}

ViewState with_extents(std::string_view label, const TypeInfo& type, Indices extents) {
  ViewState view{.type = &type, .rank = static_cast<int>(extents.size()), .size = 1};
  view.label = label;
  std::copy(extents.begin(), extents.end(), view.extents.begin());
  for (const Index extent : extents) {
    require(extent >= 0, "the view '{}' cannot have the extents {}", label,
            join_numbers(extents, " x "));
    view.size = checked_product(view, view.size, extent);
  }
  return view;
}

void pack(ViewState& view, const patterns::Order& order) {
  Index stride = 1;
  for (int i = 0; i < view.rank; ++i) {
    view.strides[order[i]] = stride;
    stride = checked_product(view, stride, std::max<Index>(view.extents[order[i]], 1));
  }
}

/// The entries from the first to the last.
Index span_of(const ViewState& view) {
  if (view.size == 0) return 0;
  Index span = 1;
  for (int i = 0; i < view.rank; ++i) {
    span += checked_product(view, view.strides[i], view.extents[i] - 1);
  }
  return span;
}

std::size_t span_bytes(const ViewState& view) {
  return checked_product(view, span_of(view), static_cast<Index>(view.type->size));
}

/// Gives the view the start of `memory`, and works out the rest of its state.
SharedView finish(ViewState view, const Memory& memory) {
  const std::size_t bytes = span_bytes(view);
  if (!view.is_scratch) {
    view.memory = memory.slice_bytes(0, bytes).with_element_type(view.type->scalar);
    if (!view.memory.empty() && memory.is_host_accessible()) {
      view.host = &detail::Access::allocation(memory)->address;
      view.host_offset = static_cast<std::byte*>(memory.address()) - *view.host;
    }
  }
  view.is_wide = span_of(view) > INT32_MAX;
  view.unit_dimension = -1;
  for (int i = 0; i < view.rank; ++i) {
    view.is_wide = view.is_wide || std::max(view.extents[i], view.strides[i]) > INT32_MAX;
    if (view.strides[i] == 1 && (view.unit_dimension < 0 || view.extents[i] > 1)) {
      view.unit_dimension = i;
    }
  }
  return std::make_shared<const ViewState>(std::move(view));
}

}  // namespace

const Device& host_device() {
  static const Device host("serial");
  return host;
}

patterns::Order patterns::order_of(Layout layout, int rank) {
  Order order{};
  for (int i = 0; i < rank; ++i) order[i] = layout == Layout::column_major ? i : rank - 1 - i;
  return order;
}

patterns::Order patterns::order_of(const ViewState& view) {
  Order order = order_of(Layout::row_major, view.rank);
  std::stable_sort(order.begin(), order.begin() + view.rank, [&](int a, int b) {
    return std::pair(view.strides[a], view.extents[a] > 1) <
           std::pair(view.strides[b], view.extents[b] > 1);
  });
  return order;
}

SharedView patterns::allocate_like(const Device& device, const ViewState& model, const Order& order,
                                   const ViewOptions& options) {
  ViewState view = model;
  view.is_scratch = false;
  view.host = nullptr;
  pack(view, order);
  Memory memory;
  try {
    memory = device.allocate_bytes(span_bytes(view), options.memory);
  } catch (const Error& error) {
    fail(error.kind(), "the view '{}', of {}: {}", view.label, describe_extents(view),
         error.what());
  }
  if (options.is_zeroed) {
    memory.zero();
    if (memory.is_host_accessible()) device.finish();
  }
  return finish(std::move(view), memory);
}

std::string patterns::describe_extents(const ViewState& view) {
  return view.rank == 0 ? "one entry" : join_numbers(Indices(view.extents).first(view.rank), " x ");
}

SharedView detail::empty_view(const TypeInfo& type, int rank) {
  return std::make_shared<const ViewState>(ViewState{.type = &type, .rank = rank});
}

SharedView detail::allocate_view(const Device& device, std::string_view label, const TypeInfo& type,
                                 Indices extents, const ViewOptions& options) {
  const ViewState view = with_extents(label, type, extents);
  const bool is_by_columns = options.layout == Layout::automatic && device.info().is_gpu;
  const Layout layout = is_by_columns ? Layout::column_major : options.layout;
  return patterns::allocate_like(device, view, patterns::order_of(layout, view.rank), options);
}

SharedView detail::wrap_view(const Memory& memory, std::string_view label, const TypeInfo& type,
                             Indices extents, Indices strides, Layout layout) {
  ViewState view = with_extents(label, type, extents);
  if (strides.empty()) pack(view, patterns::order_of(layout, view.rank));
  std::copy(strides.begin(), strides.end(), view.strides.begin());
  require(std::all_of(strides.begin(), strides.end(), [](Index stride) { return stride >= 0; }),
          "the view '{}' cannot have the negative strides {}", label, join_numbers(strides, ", "));
  require(span_bytes(view) <= memory.size_bytes(),
          "the view '{}', of {}, reaches over {} bytes, but its memory has {}", label,
          patterns::describe_extents(view), span_bytes(view), memory.size_bytes());
  const ElementType held = memory.element_type();
  require(held == type.scalar || held == ElementType::opaque || type.scalar == ElementType::opaque,
          "the view '{}' is of {}, but its buffer holds {}", label, to_string(type.scalar),
          to_string(held));
  require(reinterpret_cast<std::uintptr_t>(memory.address()) % type.alignment == 0,
          "the memory of the view '{}' is not aligned to {} bytes", label, type.alignment);
  return finish(std::move(view), memory);
}

SharedView detail::wrap_pointer(const Device& device, std::string_view label, const TypeInfo& type,
                                const void* first, Indices extents, Layout layout) {
  ViewState view = with_extents(label, type, extents);
  pack(view, patterns::order_of(layout, view.rank));
  require(first != nullptr || view.size == 0, "the view '{}' cannot wrap a null pointer", label);
  return wrap_view(device.wrap_bytes(const_cast<void*>(first), span_bytes(view)), label, type,
                   extents, {}, layout);
}

SharedView detail::scratch_view(std::string_view label, const TypeInfo& type, Indices extents) {
  ViewState view = with_extents(label, type, extents);
  view.is_scratch = true;
  pack(view, patterns::order_of(Layout::row_major, view.rank));
  return finish(std::move(view), {});
}

SharedView detail::cut_view(const ViewState& view, std::span<const Cut> cuts) {
  require(!view.is_scratch, "the scratch array '{}' has no subviews", view.label);
  ViewState part{.type = view.type, .size = view.memory.empty() ? 0 : 1, .label = view.label};
  Index offset = 0;
  for (int i = 0; i < view.rank; ++i) {
    const Cut& cut = cuts[i];
    const Index extent = view.extents[i];
    const Index last = cut.kind == Cut::whole ? extent : cut.last;
    const bool is_one = cut.kind == Cut::one;
    if (cut.first < 0 || (is_one ? cut.first >= extent : cut.first > last || last > extent)) {
      fail(ErrorKind::invalid_argument,
           "a subview cannot take {} of dimension {} of the view '{}', whose extents are {}",
           is_one ? fmt::format("index {}", cut.first) : fmt::format("[{}, {})", cut.first, last),
           i, view.label, patterns::describe_extents(view));
    }
    offset += cut.first * view.strides[i];
    if (is_one) continue;
    part.size *= last - cut.first;
    part.extents[part.rank] = last - cut.first;
    part.strides[part.rank++] = view.strides[i];
  }
  const std::size_t first = part.size == 0 ? 0 : offset * view.type->size;
  return finish(std::move(part), view.memory.slice_bytes(first, view.memory.size_bytes() - first));
}

SharedView detail::mirror_view(const Device& device, const ViewState& view) {
  return patterns::allocate_like(device, view, patterns::order_of(view), {});
}

bool detail::is_contiguous(const ViewState& view) {
  ViewState packed = view;
  pack(packed, patterns::order_of(view));
  for (int i = 0; i < view.rank && view.size > 0; ++i) {
    if (view.extents[i] > 1 && view.strides[i] != packed.strides[i]) return false;
  }
  return true;
}

void detail::refuse_access(const ViewState& view, Indices indices) {
  const std::string entry = fmt::format("{}({})", view.label, join_numbers(indices, ", "));
  require(!view.is_scratch, "the host cannot touch {}: only a team's body has scratch memory",
          entry);
  require(view.memory.has_device(), "{} is in a view that was never given memory", entry);
  require(view.memory.is_host_accessible(),
          "the host cannot touch {}: the view '{}' is in the memory of {}; use create_mirror_view "
          "and deep_copy",
          entry, view.label, view.memory.device().name());
  fail(ErrorKind::invalid_argument,
       "out of bounds: {} is outside the view '{}', whose extents are {}", entry, view.label,
       patterns::describe_extents(view));
}

void detail::refuse_dimension(const ViewState& view, int dimension) {
  fail(ErrorKind::invalid_argument, "the view '{}' has {} dimension(s), so none is number {}",
       view.label, view.rank, dimension);
}

void detail::refuse_on_host() {
  fail(ErrorKind::invalid_argument, "nested patterns run only inside a KILN_LAMBDA");
}

}  // namespace kiln
