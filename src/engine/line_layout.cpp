#include "engine/line_layout.hpp"

#include <algorithm>
#include <limits>

namespace kiln::engine {
namespace {

/// Shared memory serves this many bytes in a pass, to as many consecutive threads as they suffice
/// for.
constexpr int bytes_per_pass = 128;

/// The least number from `least` on that leaves `remainder`.
int congruent(int least, int remainder, int banks) {
  return least + ((remainder - least) % banks + banks) % banks;
}

/// The banks at which a line starts, in the array that it is read from and in that it is written
/// to.
using Ends = std::array<int, 2>;

/// Sorts lines into as few passes as can be, so that those of a pass share no bank at either end.
/// That is a colouring of the edges of a bipartite graph, found by Koenig's alternating paths.
std::vector<std::vector<int>> sort_into_passes(const std::vector<Ends>& lines, int banks) {
  std::vector<std::array<std::vector<int>, 2>> line_at;  // [pass][end][bank]
  const auto free_pass = [&](int line, int end) {
    for (std::size_t pass = 0;; ++pass) {
      if (pass == line_at.size())
        line_at.push_back({std::vector(banks, -1), std::vector(banks, -1)});
      if (line_at[pass][end][lines[line][end]] < 0) return pass;
    }
  };
  for (int line = 0; line < std::ssize(lines); ++line) {
    const std::array<std::size_t, 2> passes{free_pass(line, 0), free_pass(line, 1)};
    for (int moved = line, turn = 0; moved >= 0; turn = 1 - turn) {
      auto& here = line_at[passes[turn]];
      const int displaced = here[1 - turn][lines[moved][1 - turn]];
      if (displaced >= 0) here[turn][lines[displaced][turn]] = -1;
      for (const int end : {0, 1}) here[end][lines[moved][end]] = moved;
      moved = displaced;
    }
  }
  std::vector<std::vector<int>> passes;
  for (const auto& pass : line_at) {
    std::ranges::copy_if(pass[0], std::back_inserter(passes.emplace_back()),
                         [](int line) { return line >= 0; });
  }
  std::ranges::stable_sort(passes, std::greater(), &std::vector<int>::size);
  return passes;
}

/// Gives each of `threads` a line or -1. Lines for whose pass there is no room fill the gaps.
std::vector<std::int32_t> deal_lines(const std::vector<Ends>& lines, int threads, int banks) {
  std::vector<std::int32_t> dealt(threads, -1);
  std::vector<int> left;
  int first = 0;
  for (const std::vector<int>& pass : sort_into_passes(lines, banks)) {
    for (int k = 0; k < std::ssize(pass); ++k) {
      (first + k < threads ? dealt[first + k] : left.emplace_back()) = pass[k];
    }
    first += banks;
  }
  for (int t = threads - 1; !left.empty(); --t) {
    if (dealt[t] >= 0) continue;
    dealt[t] = left.back();
    left.pop_back();
  }
  return dealt;
}

int count_passes(const std::vector<Ends>& lines, const std::vector<std::int32_t>& dealt,
                 int banks) {
  int passes = 0;
  for (int first = 0; first < std::ssize(dealt); first += banks) {
    for (const int end : {0, 1}) {
      std::vector<int> hits(banks);
      for (int t = first; t < std::min<int>(first + banks, std::ssize(dealt)); ++t) {
        if (dealt[t] >= 0) ++hits[lines[dealt[t]][end]];
      }
      passes += std::ranges::max(hits);
    }
  }
  return passes;
}

class LayoutMaker {
 public:
  LayoutMaker(const Plan& plan, int batch, int spread, bool is_padded)
      : plan_(plan),
        batch_(batch),
        threads_(batch * plan.slab()),
        banks_(is_padded ? bytes_per_pass / static_cast<int>(bytes_of(plan.precision)) : 1) {
    layout_.spread = spread;
  }

  LineLayout make(bool branches) {
    const int q = plan_.q();
    std::array<int, 2> arrays{};
    for (const bool is_output : {false, true}) {
      std::array<int, 2> used{};
      for (const Channel& channel : (is_output ? plan_.out : plan_.in).channels) {
        ChannelLayout& own = layout_.channels[is_output].emplace_back();
        count_arrays(channel, is_output, branches, own);
        for (const int pool : {0, 1}) {
          own.first_array[pool] = used[pool];
          used[pool] += own.arrays[pool] * layout_.held(channel);
          arrays[pool] = std::max(arrays[pool], used[pool]);
        }
      }
    }
    auto& [fast, slow] = layout_.pools;
    fast.pitch = congruent(threads_, is_differentiated_ ? 1 : evenest_pitch(), banks_);
    fast.size = rows_ * fast.pitch;
    if (dealt_components_ > 1) fast.size = congruent(fast.size, spacing(), banks_);
    slow = {arrays[0] * fast.size, congruent(threads_, q, banks_)};
    slow.size = q * slow.pitch;
    layout_.size = slow.first + arrays[1] * slow.size;
    for (const bool is_output : {false, true}) {
      const std::vector<Channel>& channels = (is_output ? plan_.out : plan_.in).channels;
      for (int i = 0, first = slow.first; i < std::ssize(channels); ++i) {
        if (plan_.dimension() < 3 || !channels[i].interpolates()) continue;
        ChannelLayout& own = layout_.channels[is_output][i];
        own.first = first;
        lay_out_middle(channels[i], own);
        first += (own.branches ? 2 : 1) * q * own.pitch;
        layout_.size = std::max(layout_.size, first);
      }
    }
    layout_.size *= layout_.spread;
    return std::move(layout_);
  }

 private:
  void count_arrays(const Channel& channel, bool is_output, bool branches, ChannelLayout& own) {
    if (!channel.needs_cubes()) return;
    own.branches = branches && channel.has_gradient && channel.route == Route::interpolated;
    const bool is_differentiated = channel.has_gradient && !own.branches;
    const bool is_turned = is_output && layout_.deals(channel) && !channel.interpolates();
    if (is_differentiated || is_turned || channel.interpolates()) {
      own.arrays = {own.branches ? plan_.dimension() : 1,
                    is_differentiated ? plan_.dimension() - 2 : 0};
      rows_ = std::max(rows_, is_differentiated ? plan_.q() : channel.map().n);
    }
    is_differentiated_ |= is_differentiated;
    if (is_turned) dealt_components_ = channel.components();
  }

  /// The pitch of pool 0 that spreads the starts of the lines along M most evenly over the banks.
  [[nodiscard]] int evenest_pitch() const {
    const auto fullest = [&](int pitch) {
      std::vector<int> hits(banks_);
      for (int line = 0; line < threads_ / plan_.q() * rows_; ++line) {
        ++hits[(line / rows_ * plan_.q() + line % rows_ * pitch) % banks_];
      }
      return std::ranges::max(hits);
    };
    if (plan_.dimension() < 3) return 1;
    int best = threads_;
    for (int pitch = threads_ + 1; pitch < threads_ + banks_; ++pitch) {
      if (fullest(pitch) < fullest(best)) best = pitch;
    }
    return best;
  }

  /// How many banks apart the arrays of components should start, where those are dealt.
  [[nodiscard]] int spacing() const {
    for (int inverse = 1; inverse < banks_; inverse += 2) {
      if (inverse * dealt_components_ % banks_ == 1) return inverse;
    }
    return (banks_ + dealt_components_ - 1) / dealt_components_;
  }

  /// Tries each pitch, and keeps the one whose lines along M take the fewest passes.
  void lay_out_middle(const Channel& channel, ChannelLayout& own) const {
    const int n = channel.map().n, q = plan_.q(), spread = layout_.spread;
    const bool is_along_x = own_axis(plan_.basis) == axis_x;
    const int node_stride =
        (layout_.deals(channel) ? layout_.held(channel) : 1) * (is_along_x ? 1 : n);
    own.element_pitch = congruent(layout_.held(channel) * n * n, n * n, batch_ > 1 ? banks_ : 1);
    int fewest = std::numeric_limits<int>::max();
    for (int padding = 0; padding < banks_; ++padding) {
      const int pitch = batch_ * own.element_pitch + padding;
      std::vector<Ends> starts, lines;
      for (int item = 0; item < batch_ * q * n * spread; ++item) {
        const int line = item / spread, part = item % spread;
        const int node = line % n, point = line / n % q, slot = line / n / q;
        const int from = slot * own.element_pitch + node * node_stride + point * pitch;
        const int to = slot * q * q + point * (is_along_x ? q : 1) + node * layout_.pools[0].pitch;
        starts.push_back({from * spread + part, to * spread + part});
        lines.push_back({starts.back()[0] % banks_, starts.back()[1] % banks_});
      }
      const std::vector<std::int32_t> dealt = deal_lines(lines, threads_ * spread, banks_);
      const int passes = count_passes(lines, dealt, banks_);
      if (passes >= fewest) continue;
      fewest = passes;
      own.pitch = pitch;
      own.middle_lines.clear();
      for (const int end : {0, 1}) {
        for (const int line : dealt) own.middle_lines.push_back(line < 0 ? -1 : starts[line][end]);
      }
    }
  }

  const Plan& plan_;
  int batch_;
  int threads_;
  int banks_;
  bool is_differentiated_ = false;
  int rows_ = 0;  ///< Of the arrays of pool 0.
  int dealt_components_ = 1;
  LineLayout layout_;
};

}  // namespace

LineLayout lay_out_lines(const Plan& plan, int batch, int spread, bool branches, bool is_padded) {
  return LayoutMaker(plan, batch, spread, is_padded).make(branches);
}

}  // namespace kiln::engine
