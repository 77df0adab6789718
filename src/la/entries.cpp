#include "la/entries.hpp"

#include <algorithm>

#include "embedded/la.hpp"
#include "engine/restriction_state.hpp"
#include "support/fail.hpp"
#include "support/pages.hpp"

namespace kiln::la {
namespace {

int threads_in_group(const DeviceInfo& info) {
  return info.is_gpu ? std::min(512, info.max_group_size) : 1;
}

}  // namespace

std::vector<unsigned char> roles_of(const LinearOperator& a, std::span<const std::int32_t> fixed) {
  return roles_of(a.gather_scatter(), a.size(), fixed);
}

std::vector<unsigned char> roles_of(const GatherScatter& joined, std::size_t size,
                                    std::span<const std::int32_t> fixed) {
  auto roles = filled_vector<unsigned char>(size, owned_entry);
  for (const std::int32_t entry : joined.copies()) roles[entry] = ghost_entry;
  for (const std::int32_t entry : fixed) {
    require(entry >= 0 && static_cast<std::size_t>(entry) < size,
            "entry {} cannot be fixed in a vector of {} entries", entry, size);
    roles[entry] = fixed_entry;
  }
  if (joined.comm().size() == 1 && joined.copies().empty()) return roles;
  for (const std::int32_t entry : joined.with_copies(fixed)) roles[entry] = fixed_entry;
  return roles;
}

Components components_of(const LinearOperator& a) {
  const std::optional<Operator>& whole = a.single();
  if (!whole) return {};
  for (const Operator& part : whole->parts()) {
    for (const Field& field : part.inputs()) {
      if (!field.restriction || !field.is_active()) continue;
      const engine::RestrictionState& map = field.restriction->state();
      if (map.components == 1) return {};
      const std::int64_t irregular = map.is_local() || !map.is_exact ? 1 : 0;
      if (comm_of(a).total(irregular) > 0) return {};
      return {map.components, map.order() == ComponentOrder::interleaved};
    }
  }
  return {};
}

Comm comm_of(const LinearOperator& a) { return a.gather_scatter().comm(); }

int group_count(const Device& device, std::int64_t size) {
  const DeviceInfo& info = device.info();
  const std::int64_t most = info.is_gpu ? 4 * info.compute_units : 256;
  return static_cast<int>(std::min(size / (info.is_gpu ? threads_in_group(info) : 8192) + 1, most));
}

EntryKernels::EntryKernels(Device device, Precision precision, std::string_view name,
                           std::string_view text, Defines defines)
    : device_(std::move(device)),
      source_("kiln/entries.okl",
              fmt::format("{}#line 1 \"kiln/{}\"\n{}", embedded::entries_okl, name, text)) {
  defines.insert({{"real", to_string(engine::type_of(precision))},
                  {"THREADS", threads_in_group(device_.info())},
                  {"WIDTH", device_.info().is_gpu ? 1 : 16}});
  options_.defines = std::move(defines);
}

}  // namespace kiln::la
