// One call of a pattern. Once its kernel is built, nothing here allocates, parses or hashes.
#include <algorithm>
#include <cstring>

#include "patterns/cache.hpp"
#include "runtime/program.hpp"
#include "support/fail.hpp"

namespace kiln::patterns {
namespace {

using detail::Call;
using detail::DeviceState;
using detail::ViewState;

constexpr std::size_t most_captures = 100;
constexpr std::size_t most_reducers = 16;
constexpr std::size_t most_arguments = 256;
constexpr std::size_t result_alignment = 256;

std::size_t room_for(const detail::Reduction& reduction) {
  return (reduction.type->size + result_alignment - 1) & -result_alignment;
}

class Launch {
 public:
  explicit Launch(const Call& call)
      : call_(call), cache_(ThreadCache::own()), site_(cache_.of(call.site)) {}

  void run() {
    if (call_.captures.size() > most_captures || call_.reductions.size() > most_reducers) {
      refuse(fmt::format("a pattern takes at most {} captures and {} reducers", most_captures,
                         most_reducers));
    }
    const std::shared_ptr<DeviceState>& device = choose_device();
    const detail::Hardware& hardware = *device->hardware;
    const Traits traits{hardware.backend->checks_accesses, locate_views(hardware)};
    const Plan plan(call_, site_.usage, hardware);
    if (call_.pattern == detail::Pattern::loop && plan.numbers.points == 0) return;
    const Variant& variant = site_.variant_for(call_, plan.shape, traits, device);
    check_indices(variant.program, plan.numbers);
    const Memory* results = call_.reductions.empty()
                                ? nullptr
                                : prepare_reductions(device, variant.program, plan.numbers);
    if (!launch_quickly(variant, plan.numbers)) {
      launch_with_checks(variant, plan.numbers);
    }
    if (results != nullptr) read_results(*results, device);
  }

 private:
  struct Pointer {
    void* address;
    const Memory* memory;
    std::size_t offset;
  };

  [[noreturn]] void refuse(const std::string& message) const {
    fail(ErrorKind::invalid_argument, "{}:{}: {}", call_.site.body.file, call_.site.body.line,
         message);
  }

  /// Of the views' devices, the one that the others' memory is likeliest to be within reach of.
  [[nodiscard]] const std::shared_ptr<DeviceState>& choose_device() const {
    if (call_.device != nullptr) return detail::Access::state(*call_.device);
    const std::shared_ptr<DeviceState>* best = nullptr;
    const auto consider = [&](const ViewState* view) {
      if (view == nullptr || !view->memory.has_device()) return;
      const std::shared_ptr<DeviceState>& owner = detail::Access::allocation(view->memory)->device;
      const auto claim = [](const DeviceState& state) {
        return std::pair(state.hardware->info.has_separate_memory,
                         state.hardware->info.compute_units);
      };
      if (best == nullptr || (owner != *best && claim(*owner) > claim(**best))) best = &owner;
    };
    for (const detail::Capture& capture : call_.captures) consider(capture.view);
    for (const detail::Reduction& reduction : call_.reductions) consider(reduction.view);
    if (best != nullptr) return *best;
    static const Device usual;
    return detail::Access::state(usual);
  }

  void locate(Pointer& pointer, const ViewState& view, const detail::Hardware& hardware) const {
    pointer = {view.memory.address(), &view.memory, 0};
    if (pointer.address == nullptr) {
      if (view.rank == 0 && !view.is_scratch) refuse("a view of rank 0 was never given memory");
      return;
    }
    const detail::Allocation& allocation = *detail::Access::allocation(view.memory);
    const detail::Hardware& owner = *allocation.device->hardware;
    if (&owner == &hardware && allocation.kind == MemoryKind::device) return;
    if (hardware.reaches(view.memory)) return;
    refuse(fmt::format(
        "this pattern runs on {}, which cannot reach the {}view '{}' on {}; use deep_copy",
        hardware.name, allocation.kind == MemoryKind::pinned ? "pinned " : "", view.label,
        owner.name));
  }

  /// Returns whether a view that may be written overlaps another.
  bool locate_views(const detail::Hardware& hardware) {
    bool has_overlaps = false;
    for (std::size_t i = 0; i < call_.captures.size(); ++i) {
      const detail::Capture& capture = call_.captures[i];
      if (capture.view == nullptr) continue;
      locate(pointers_[i], *capture.view, hardware);
      const auto first = reinterpret_cast<std::uintptr_t>(pointers_[i].address);
      for (std::size_t j = 0; j < i; ++j) {
        const detail::Capture& other = call_.captures[j];
        if (other.view == nullptr || (capture.is_const && other.is_const)) continue;
        const auto second = reinterpret_cast<std::uintptr_t>(pointers_[j].address);
        has_overlaps |= first < second + other.view->memory.size_bytes() &&
                        second < first + capture.view->memory.size_bytes();
      }
    }
    return has_overlaps;
  }

  void check_indices(const Program& program, const Numbers& numbers) const {
    for (std::size_t i = 0; i < program.limits.size() && numbers.points > 0; ++i) {
      const Numbers::Dimension& range = numbers.dimensions[i];
      if (range.first < program.limits[i].lowest || range.last > program.limits[i].highest) {
        refuse(fmt::format("'{}' cannot count through [{}, {}); make it a kiln::Index",
                           spell(site_.usage.lambda.parameters[i].all), range.first, range.last));
      }
    }
  }

  /// Returns the memory that will hold the results that the host wants; null if it wants none.
  const Memory* prepare_reductions(const std::shared_ptr<DeviceState>& device,
                                   const Program& program, const Numbers& numbers) {
    std::size_t result_bytes = 0;
    for (const detail::Reduction& each : call_.reductions)
      result_bytes += each.view == nullptr ? room_for(each) : 0;
    // A scan that looks back keeps two words for each group, and a CPU's one value besides.
    const std::size_t part_bytes =
        detail::bytes_of_entries((numbers.round > 0 ? numbers.round : numbers.groups) + 1,
                                 program.needs_zeroed_parts ? 16 : value_bytes(call_));
    Workspaces::Workspace& workspace = cache_.workspaces.get(device, part_bytes, result_bytes);
    if (program.needs_zeroed_parts && numbers.groups > 1)
      workspace.parts.slice_bytes(0, part_bytes).zero();
    Pointer* pointer = &pointers_[call_.captures.size()];
    *pointer = {workspace.parts.address(), &workspace.parts, 0};
    std::size_t offset = 0;
    for (const detail::Reduction& each : call_.reductions) {
      if (each.view != nullptr) {
        locate(*++pointer, *each.view, *device->hardware);
      } else {
        *++pointer = {static_cast<std::byte*>(workspace.results.address()) + offset,
                      &workspace.results, offset};
        offset += room_for(each);
      }
    }
    return result_bytes == 0 ? nullptr : &workspace.results;
  }

  void read_results(const Memory& results, const std::shared_ptr<DeviceState>& device) const {
    detail::Access::device(device).finish();
    for (std::size_t i = 0; i < call_.reductions.size(); ++i) {
      const detail::Reduction& each = call_.reductions[i];
      const Pointer& pointer = pointers_[call_.captures.size() + 1 + i];
      if (each.view != nullptr) continue;
      if (results.is_host_accessible()) {
        std::memcpy(each.value, pointer.address, each.type->size);
      } else {
        results.slice_bytes(pointer.offset, each.type->size)
            .read_bytes({static_cast<std::byte*>(each.value), each.type->size});
      }
    }
  }

  [[nodiscard]] const std::byte* address_of(const Binding& binding, const Numbers& numbers) const {
    const void* base = &numbers;
    if (binding.base == Binding::pointer) base = &pointers_[binding.index].address;
    if (binding.base == Binding::capture) {
      const detail::Capture& capture = call_.captures[binding.index];
      base = capture.view != nullptr ? capture.view : capture.value;
    }
    return static_cast<const std::byte*>(base) + binding.offset;
  }

  [[nodiscard]] bool launch_quickly(const Variant& variant, const Numbers& numbers) const {
    const std::vector<Binding>& bindings = variant.program.bindings;
    if (bindings.size() > most_arguments) return false;
    std::array<void*, most_arguments> addresses;
    for (std::size_t i = 0; i < bindings.size(); ++i) {
      addresses[i] = const_cast<std::byte*>(address_of(bindings[i], numbers));
    }
    return detail::launch_unchecked(variant.kernel, {addresses.data(), bindings.size()});
  }

  void launch_with_checks(const Variant& variant, const Numbers& numbers) const {
    std::vector<Argument> arguments;
    for (const Binding& binding : variant.program.bindings) {
      if (binding.base != Binding::pointer) {
        arguments.push_back(Argument::from_bytes({address_of(binding, numbers), binding.size}));
        continue;
      }
      const auto& [address, memory, offset] = pointers_[binding.index];
      arguments.emplace_back(memory->slice_bytes(offset, memory->size_bytes() - offset));
    }
    variant.kernel.launch(arguments);
  }

  const Call& call_;
  ThreadCache& cache_;
  SiteCache& site_;
  std::array<Pointer, most_captures + 1 + most_reducers> pointers_;
};

}  // namespace
}  // namespace kiln::patterns

void kiln::detail::run(const Call& call) { patterns::Launch(call).run(); }
