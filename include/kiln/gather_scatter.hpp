#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kiln/comm.hpp"
#include "kiln/device.hpp"

namespace kiln {

/// Joins the entries of a vector that stand for one unknown, on this rank and on others. One entry
/// owns the unknown, the first on the lowest rank, and the others are its copies.
///
/// Vectors hold double or float. Contributions are added in one order everywhere, so an owner and
/// its copies get the same bits. The constructors, and the calls that say so, are collective.
/// Copies of the object share its buffers, and host threads take turns. Between `start` and
/// `finish`, another sum is an error.
class GatherScatter {
 public:
  /// Joins nothing, in a vector of any size, on this process alone.
  GatherScatter() noexcept = default;

  /// Entries with equal labels are joined. A negative label joins nothing.
  GatherScatter(const Device& device, const Comm& comm, std::span<const std::int64_t> labels);

  /// The same for a vector of `size` entries, of which only those listed have labels.
  GatherScatter(const Device& device, const Comm& comm, std::size_t size,
                std::span<const std::int32_t> entries, std::span<const std::int64_t> labels);

  /// False for the one that joins nothing.
  explicit operator bool() const noexcept { return state_ != nullptr; }
  /// The entries of this rank's vector.
  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] const Comm& comm() const noexcept;

  /// Replaces each entry by the sum, least or greatest of those joined to it. Collective.
  void sum(const Memory& values) const { combine(values, Comm::Op::sum); }
  void combine(const Memory& values, Comm::Op op) const;

  /// `combine` in two halves. `start` takes the entries that other ranks share, which must be
  /// final. Work that is queued between the two runs while the messages travel, and may write any
  /// other entry.
  void start(const Memory& values, Comm::Op op = Comm::Op::sum) const;
  void finish(const Memory& values) const;

  /// Sets the copies to zero, so that each unknown counts once in a sum.
  void clear_copies(const Memory& values) const;
  /// Gives each copy its owner's value. Collective.
  void copy_from_owners(const Memory& values) const;

  /// The entries that are copies, and those that other ranks hold too. Both are in order.
  [[nodiscard]] std::span<const std::int32_t> copies() const noexcept;
  [[nodiscard]] std::span<const std::int32_t> shared() const noexcept;

  /// `entries`, and those that are joined to any that any rank lists, in order. Collective.
  [[nodiscard]] std::vector<std::int32_t> with_copies(std::span<const std::int32_t> entries) const;

  /// The number of unknowns on all ranks, where this rank's vector has `size` entries. Collective.
  [[nodiscard]] std::int64_t count_unknowns(std::size_t size) const;
  /// For each entry, the index of its unknown: owners count up from 0, rank by rank. Collective.
  [[nodiscard]] std::vector<std::int64_t> number_unknowns(std::size_t size) const;

  /// A rank that this one exchanges messages with.
  struct Neighbour {
    int rank = 0;
    /// An entry for each unknown that the two share, in the same order on both.
    std::vector<std::int32_t> entries;
  };
  /// In order of rank.
  [[nodiscard]] std::span<const Neighbour> neighbours() const noexcept;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace kiln
