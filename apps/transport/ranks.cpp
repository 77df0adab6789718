#include "transport/ranks.hpp"

#include <algorithm>
#include <cstdint>

namespace kiln::transport {

std::array<int, 3> RankGrid::place(int rank) const {
  return {rank / (extents[1] * extents[2]), rank / extents[2] % extents[1], rank % extents[2]};
}

std::optional<int> RankGrid::neighbour(int axis, bool up) const {
  std::array<int, 3> at = place(comm.rank());
  at[axis] += up ? 1 : -1;
  if (at[axis] < 0 || at[axis] == extents[axis]) return std::nullopt;
  return (at[0] * extents[1] + at[1]) * extents[2] + at[2];
}

Subdomain RankGrid::subdomain(const std::array<int, 3>& zones, int rank) const {
  Subdomain share;
  for (int axis = 0; axis < 3; ++axis) {
    const auto start = [&](std::int64_t at) {
      return static_cast<int>(at * zones[axis] / extents[axis]);
    };
    share.first[axis] = start(place(rank)[axis]);
    share.extents[axis] = start(place(rank)[axis] + 1) - share.first[axis];
  }
  return share;
}

GlobalSweep::GlobalSweep(RankGrid ranks, Sweep local, bool is_block_jacobi, int octants_at_once)
    : ranks_(std::move(ranks)), local_(std::move(local)), is_block_jacobi_(is_block_jacobi) {
  const int in_octant = local_.sets() / 8;
  const bool is_pipeline = ranks_.comm.size() > 1 && !is_block_jacobi;
  const int at_once = is_pipeline ? 1 : in_octant * divisor_of(8, octants_at_once);
  for (int set = 0; set < local_.sets(); set += at_once) {
    stages_.push_back({set, at_once, local_.record(set, at_once)});
  }
  if (is_block_jacobi) {
    for (const Stage& stage : stages_) {
      for_each_face(stage, false, [&](const Buffer<double>& face, std::optional<int> from, int) {
        arrivals_.push_back(face.device().allocate<double>(from ? face.size() : 0));
      });
    }
  }
  if (!is_pipeline) return;

  // Each set enters at its own corner of the grid, so all eight corners start at once. A stage
  // needs only stages with an earlier turn, so ranks that keep to this order cannot deadlock.
  const auto turn = [&, at = ranks_.place(ranks_.comm.rank())](const Stage& stage) {
    int hops = stage.first_set % in_octant;
    for (int axis = 0; axis < 3; ++axis) {
      hops +=
          local_.runs_up(stage.first_set, axis) ? at[axis] : ranks_.extents[axis] - 1 - at[axis];
    }
    return hops;
  };
  std::ranges::stable_sort(stages_, {}, turn);
}

void GlobalSweep::for_each_face(const Stage& stage, bool downwind, const Visit& visit) const {
  for (int set = stage.first_set; set < stage.first_set + stage.sets; ++set) {
    for (int axis = 0; axis < 3; ++axis) {
      visit(local_.face(set, axis), ranks_.neighbour(axis, local_.runs_up(set, axis) == downwind),
            set);
    }
  }
}

void GlobalSweep::start_from_previous_faces() const {
  std::vector<Comm::Request> messages;
  auto arrival = arrivals_.begin();
  for (const Stage& stage : stages_) {
    for_each_face(stage, false, [&](const Buffer<double>&, std::optional<int> from, int set) {
      if (from) messages.push_back(ranks_.comm.receive(*arrival, *from, set));
      ++arrival;
    });
    for_each_face(stage, true, [&](const Buffer<double>& face, std::optional<int> to, int set) {
      if (to) messages.push_back(ranks_.comm.send(face, *to, set));
    });
  }
  for (Comm::Request& message : messages) message.wait();
  arrival = arrivals_.begin();
  for (const Stage& stage : stages_) {
    for_each_face(stage, false, [&](const Buffer<double>& face, std::optional<int> from, int) {
      from ? face.copy_from(*arrival) : face.zero();
      ++arrival;
    });
  }
}

void GlobalSweep::run(Timers& timers) const {
  const auto sweep = [&](const Stage& stage) {
    timers.time("SweepSubdomain", [&] { stage.launches.replay(); });
  };
  if (is_block_jacobi_) {
    start_from_previous_faces();
    for (const Stage& stage : stages_) sweep(stage);
    return;
  }
  // Receives are posted first, so that faces can arrive while earlier stages are swept.
  std::vector<std::vector<Comm::Request>> receives;
  for (const Stage& stage : stages_) {
    receives.emplace_back();
    for_each_face(stage, false, [&](const Buffer<double>& face, std::optional<int> from, int set) {
      from ? receives.back().push_back(ranks_.comm.receive(face, *from, set)) : face.zero();
    });
  }
  std::vector<Comm::Request> sends;
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    for (Comm::Request& receive : receives[i]) receive.wait();
    sweep(stages_[i]);
    for_each_face(stages_[i], true,
                  [&](const Buffer<double>& face, std::optional<int> to, int set) {
                    if (to) sends.push_back(ranks_.comm.send(face, *to, set));
                  });
  }
  for (Comm::Request& send : sends) send.wait();
}

}  // namespace kiln::transport
