#include "solvers/direct/downwind.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>

#include "la/sparse.hpp"

namespace kiln::solvers {
namespace {

using Members = std::vector<std::vector<std::int32_t>>;

/// What flows from each group to each other. It is negative upstream.
Sparse flows_between(const Sparse& a, std::span<const std::int32_t> groups,
                     const Members& members) {
  const Sparse mirrored = transposed(a);
  RowWriter flows(static_cast<std::int32_t>(members.size()));
  for (const auto& rows : members) {
    for (const std::int32_t i : rows) {
      a.for_row(i, [&](std::int32_t j, double value) { flows.add(groups[j], value); });
      mirrored.for_row(i, [&](std::int32_t j, double value) { flows.add(groups[j], -value); });
    }
    flows.end_row();
  }
  return flows.take();
}

}  // namespace

std::vector<std::int32_t> downwind_order(const Sparse& a, std::span<const std::int32_t> groups) {
  if (groups.empty()) return {};
  Members members(*std::ranges::max_element(groups) + 1);
  for (std::int32_t i = 0; i < a.row_count(); ++i) members[groups[i]].push_back(i);
  const Sparse flows = flows_between(a, groups, members);

  // The next group is the one with the least share of its inflow still to come.
  using Candidate = std::pair<double, std::int32_t>;
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
  std::vector<double> inflow(members.size()), through(members.size());
  const auto offer = [&](std::int32_t group) {
    const double share = through[group] > 0 ? inflow[group] / through[group] : 0;
    queue.emplace(share > 1e-10 ? share : 0, group);
  };
  for (std::int32_t group = 0; group < flows.row_count(); ++group) {
    flows.for_row(group, [&](std::int32_t other, double flow) {
      if (other == group) return;
      inflow[group] += std::max(-flow, 0.0);
      through[group] += std::abs(flow);
    });
    offer(group);
  }

  std::vector<std::int32_t> order;
  std::vector<bool> is_done(members.size());
  while (!queue.empty()) {
    const std::int32_t group = queue.top().second;
    queue.pop();
    if (is_done[group]) continue;
    is_done[group] = true;
    order.insert(order.end(), members[group].begin(), members[group].end());
    flows.for_row(group, [&](std::int32_t other, double flow) {
      if (is_done[other] || !(flow > 0)) return;
      inflow[other] -= flow;
      offer(other);
    });
  }
  return order;
}

}  // namespace kiln::solvers
