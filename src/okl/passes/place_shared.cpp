#include <algorithm>

#include "okl/analysis/group.hpp"
#include "okl/dialects/dialect.hpp"
#include "okl/passes/passes.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

/// What a dialect's own collectives may declare.
constexpr std::size_t collective_bytes = 1024;

}  // namespace

void place_shared(const PassContext& context, Function& device) {
  Block shared;
  rewrite_statements(device.body, [&](Stmt* statement, Block& out) {
    Variable* variable = statement->variable;
    if (variable != nullptr && variable->storage == Storage::exclusive && !device.has_one_thread) {
      variable->storage = Storage::local;
    }
    const bool is_shared = variable != nullptr && variable->storage == Storage::shared;
    (is_shared ? shared : out).push_back(statement);
  });
  std::erase_if(shared, [&](const Stmt* each) { return !mentions(device.body, each->variable); });

  std::vector<std::size_t> offsets;
  for (const Stmt* declaration : shared) {
    Variable& variable = *declaration->variable;
    // Arrays may be read 16 bytes at a time.
    variable.alignment = std::max({variable.alignment, alignment_of(variable.type),
                                   std::size_t{variable.type->is_array() ? 16U : 1U}});
    offsets.push_back(round_up(device.shared_bytes, variable.alignment));
    device.shared_bytes = offsets.back() + size_of(variable.type);
  }
  const std::size_t scratch = has_collective(device.body) ? collective_bytes : 0;
  if (device.shared_bytes + scratch > context.dialect.static_shared_limit) {
    device.dynamic_shared_bytes = device.shared_bytes;
    for (std::size_t i = 0; i < shared.size(); ++i)
      shared[i]->variable->dynamic_offset = offsets[i];
  }
  device.body.insert(device.body.begin(), shared.begin(), shared.end());
}

}  // namespace kiln::okl
