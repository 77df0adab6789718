#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "kiln/device.hpp"

namespace kiln {

using Index = std::int64_t;

inline constexpr int max_rank = 8;

enum class Layout : std::uint8_t {
  automatic,     ///< For a new view: column-major on a GPU, and row-major elsewhere.
  row_major,     ///< The last index is the fastest, as in C.
  column_major,  ///< The first index is the fastest, as in Fortran.
};

struct ViewOptions {
  Layout layout = Layout::automatic;
  MemoryKind memory = MemoryKind::device;
  bool is_zeroed = true;
};

struct All {};

inline namespace constants {  // So that no local variable called `all` is said to shadow it.
/// In `subview`, keeps the whole of a dimension.
inline constexpr All all;
}  // namespace constants

/// The device that mirrors live on.
[[nodiscard]] const Device& host_device();

namespace detail {

/// What a kernel must know of a host type.
struct TypeInfo {
  ElementType scalar;
  std::size_t size;
  std::size_t alignment;
  const char* (*signature)();  ///< Holds the type's name. Null for a struct that is only copied.
};

template <class T>
const char* signature_of() {
  return __PRETTY_FUNCTION__;
}

template <class T>
constexpr ElementType scalar_of() {
  if constexpr (std::is_enum_v<T>) return element_type_of<std::underlying_type_t<T>>();
  return element_type_of<T>();
}

template <class T>
inline constexpr TypeInfo type_info{scalar_of<T>(), sizeof(T), alignof(T), signature_of<T>};

template <class T>
concept Plain = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_array_v<T> &&
                !std::is_same_v<std::remove_cv_t<T>, long double>;

template <class T>
concept Integer = std::is_integral_v<T>;

/// All that a view is. It never changes, and copies of the view share it.
struct ViewState {
  Memory memory;  ///< From the first entry to the last.
  /// Where its allocation keeps its address, which a pool may change. Null unless the host may
  /// touch it.
  std::byte* const* host = nullptr;
  std::ptrdiff_t host_offset = 0;  ///< The bytes from that address to the first entry.
  const TypeInfo* type = nullptr;
  int rank = 0;
  int unit_dimension = -1;  ///< The one whose stride is 1, if there is one.
  bool is_scratch = false;
  bool is_wide = false;  ///< Whether its offsets need 64 bits.
  Index size = 0;
  std::array<Index, max_rank> extents{};
  std::array<Index, max_rank> strides{};
  std::string label;
};
using SharedView = std::shared_ptr<const ViewState>;
using Indices = std::span<const Index>;

/// What `subview` keeps of one dimension.
struct Cut {
  enum Kind : std::uint8_t { one, part, whole };
  Cut(All /*all*/) : kind(whole) {}
  Cut(Integer auto index) : kind(one), first(static_cast<Index>(index)) {}
  template <Integer A, Integer B>
  Cut(std::pair<A, B> range)
      : kind(part),
        first(static_cast<Index>(range.first)),
        last(static_cast<Index>(range.second)) {}

  Kind kind;
  Index first = 0;
  Index last = 0;
};

SharedView empty_view(const TypeInfo& type, int rank);
SharedView allocate_view(const Device& device, std::string_view label, const TypeInfo& type,
                         Indices extents, const ViewOptions& options);
/// With no strides, the entries are packed in the given layout.
SharedView wrap_view(const Memory& memory, std::string_view label, const TypeInfo& type,
                     Indices extents, Indices strides, Layout layout);
SharedView wrap_pointer(const Device& device, std::string_view label, const TypeInfo& type,
                        const void* first, Indices extents, Layout layout);
SharedView scratch_view(std::string_view label, const TypeInfo& type, Indices extents);
SharedView cut_view(const ViewState& view, std::span<const Cut> cuts);
SharedView mirror_view(const Device& device, const ViewState& view);
bool is_contiguous(const ViewState& view);
void copy_view(const ViewState& to, const ViewState& from);
void fill_view(const ViewState& to, const void* value);
void read_view(void* to, const ViewState& from);
[[noreturn]] void refuse_access(const ViewState& view, Indices indices);
[[noreturn]] void refuse_dimension(const ViewState& view, int dimension);

}  // namespace detail

/// A labelled array of `Rank` dimensions on a device. Copies and subviews share the entries, and
/// keep them alive. Like a pointer, a const view may be written through; `View<const T>` may not.
template <class T, int Rank = 1>
class View {
  static_assert(Rank >= 0 && Rank <= max_rank, "a view has 0 to 8 dimensions");
  static_assert(detail::Plain<T>, "a view holds numbers or plain structs");

 public:
  using value_type = T;
  using Extents = std::array<Index, Rank>;
  static constexpr int rank = Rank;

  /// A view of nothing.
  View() : state_(detail::empty_view(type(), Rank)) {}

  /// Allocates entries of all zero bytes.
  template <detail::Integer... Sizes>
  View(const Device& device, std::string_view label, Sizes... extents)
      : View(device, label, ViewOptions{}, extents...) {}

  template <detail::Integer... Sizes>
  View(const Device& device, std::string_view label, Layout layout, Sizes... extents)
      : View(device, label, ViewOptions{.layout = layout}, extents...) {}

  template <detail::Integer... Sizes>
  View(const Device& device, std::string_view label, const ViewOptions& options, Sizes... extents)
      : state_(detail::allocate_view(device, label, type(), listed(extents...), options)) {}

  explicit View(detail::SharedView state) : state_(std::move(state)) {}

  template <class U>
  requires std::is_same_v<const U, T> View(const View<U, Rank>& other) : state_(other.state()) {}

  // There are no moves, so that no view is ever without its state.
  View(const View&) = default;
  View& operator=(const View&) = default;
  ~View() = default;

  /// Views the start of a buffer, and keeps it alive. Throws if the entries do not fit.
  [[nodiscard]] static View wrap(const Memory& memory, std::string_view label,
                                 const Extents& extents, Layout layout = Layout::row_major) {
    return View(detail::wrap_view(memory, label, type(), extents, {}, layout));
  }

  /// The same with any strides, in entries, that are not negative.
  [[nodiscard]] static View wrap(const Memory& memory, std::string_view label,
                                 const Extents& extents, const Extents& strides) {
    return View(detail::wrap_view(memory, label, type(), extents, strides, Layout::row_major));
  }

  /// Borrows the caller's memory on `device`, which must outlive the view.
  [[nodiscard]] static View wrap(const Device& device, std::string_view label, T* first,
                                 const Extents& extents, Layout layout = Layout::row_major) {
    return View(detail::wrap_pointer(device, label, type(), first, extents, layout));
  }

  /// An entry. On the host it throws if the entry is out of bounds, or in a device's own memory.
  template <detail::Integer... Is>
  T& operator()(Is... indices) const {
    const Extents at = listed(indices...);
    bool is_valid = state_->host != nullptr;
    for (std::size_t i = 0; i != at.size(); ++i) {
      is_valid = is_valid && at[i] >= 0 && at[i] < state_->extents[i];
    }
    if (!is_valid) detail::refuse_access(*state_, at);
    return reinterpret_cast<T*>(*state_->host + state_->host_offset)[offset(indices...)];
  }

  /// How many entries lie between `data()` and this one.
  template <detail::Integer... Is>
  [[nodiscard]] Index offset(Is... indices) const {
    const Extents at = listed(indices...);
    Index sum = 0;
    for (std::size_t i = 0; i != at.size(); ++i) sum += at[i] * state_->strides[i];
    return sum;
  }

  [[nodiscard]] Index extent(int dimension) const { return state_->extents[checked(dimension)]; }
  [[nodiscard]] Index stride(int dimension) const { return state_->strides[checked(dimension)]; }
  [[nodiscard]] Index size() const noexcept { return state_->size; }
  [[nodiscard]] bool is_contiguous() const { return detail::is_contiguous(*state_); }
  [[nodiscard]] const std::string& label() const noexcept { return state_->label; }
  [[nodiscard]] Device device() const { return state_->memory.device(); }
  [[nodiscard]] bool is_host_accessible() const { return state_->memory.is_host_accessible(); }

  /// The memory from the first entry to the last, as an OKL kernel or an operator takes it.
  [[nodiscard]] const Memory& memory() const noexcept { return state_->memory; }
  [[nodiscard]] T* data() const noexcept { return static_cast<T*>(state_->memory.address()); }

  [[nodiscard]] const detail::SharedView& state() const noexcept { return state_; }

 protected:
  static const detail::TypeInfo& type() { return detail::type_info<std::remove_const_t<T>>; }

  template <class... Is>
  static Extents listed(Is... values) {
    static_assert(sizeof...(Is) == Rank, "a view needs one number for each of its dimensions");
    return {static_cast<Index>(values)...};
  }

 private:
  [[nodiscard]] std::size_t checked(int dimension) const {
    if (dimension < 0 || dimension >= Rank) detail::refuse_dimension(*state_, dimension);
    return static_cast<std::size_t>(dimension);
  }

  detail::SharedView state_;
};

/// Part of a view, sharing its entries. Each dimension takes an index, which removes it, a
/// `std::pair(first, last)`, or `kiln::all`.
template <class T, int Rank, class... Cuts>
[[nodiscard]] auto subview(const View<T, Rank>& view, const Cuts&... cuts) {
  static_assert(sizeof...(Cuts) == Rank, "a subview needs an argument for each dimension");
  const std::array<detail::Cut, Rank> list{detail::Cut(cuts)...};
  return View<T, (0 + ... + int{!std::is_integral_v<Cuts>})>(detail::cut_view(*view.state(), list));
}

/// Copies between views of equal extents, whatever their layouts and devices. It waits if the host
/// can touch either view; otherwise it is ordered on the device's current stream. Within one
/// device, a capture records it.
template <class T, class U, int Rank>
void deep_copy(const View<T, Rank>& to, const View<U, Rank>& from) {
  static_assert(std::is_same_v<T, std::remove_const_t<U>>,
                "deep_copy needs views of one type, and a destination that is not const");
  detail::copy_view(*to.state(), *from.state());
}

/// Sets every entry to `value`.
template <class T, int Rank>
void deep_copy(const View<T, Rank>& to, const std::type_identity_t<T>& value) {
  static_assert(!std::is_const_v<T>, "deep_copy needs a destination that is not const");
  detail::fill_view(*to.state(), &value);
}

/// Reads the entry of a view of rank 0.
template <class T>
void deep_copy(std::remove_const_t<T>& to, const View<T, 0>& from) {
  detail::read_view(&to, *from.state());
}

/// A new view on `device`, of zeros, with the extents of `view` and its order of dimensions.
template <class T, int Rank>
[[nodiscard]] View<std::remove_const_t<T>, Rank> create_mirror(const Device& device,
                                                               const View<T, Rank>& view) {
  return View<std::remove_const_t<T>, Rank>(detail::mirror_view(device, *view.state()));
}

template <class T, int Rank>
[[nodiscard]] View<std::remove_const_t<T>, Rank> create_mirror(const View<T, Rank>& view) {
  return create_mirror(host_device(), view);
}

/// The view itself if the host may write its entries; otherwise `create_mirror(view)`.
template <class T, int Rank>
[[nodiscard]] View<std::remove_const_t<T>, Rank> create_mirror_view(const View<T, Rank>& view) {
  if constexpr (!std::is_const_v<T>) {
    if (view.is_host_accessible()) return view;
  }
  return create_mirror(view);
}

}  // namespace kiln
