#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "kiln/buffer.hpp"

namespace kiln {

namespace comm {
class Transport;
struct Transfer;
}  // namespace comm

/// The processes, or ranks, that solve one problem together. Copies share it.
///
/// Reductions, broadcasts and gathers are collective: every rank makes the same calls in the same
/// order, from the thread that started MPI. With one rank they cost nothing and need no MPI.
class Comm {
 public:
  enum class Op : std::uint8_t { sum, min, max };

  /// A message on its way. Its memory must stay untouched until `wait` returns.
  class Request {
   public:
    Request() noexcept = default;
    /// Does nothing if there is no message, or if it has been waited for.
    void wait();

   private:
    friend class Comm;
    std::shared_ptr<comm::Transfer> transfer_;
  };

  /// This process alone.
  Comm() noexcept = default;

  /// All processes that a launcher such as `mpirun` has started, or else this one alone. The first
  /// call is collective. It initialises MPI if nobody has, and then finalises it at exit. From then
  /// on a kernel that several ranks build is compiled by one. Under a launcher, throws
  /// `ErrorKind::unavailable` if the MPI plug-in cannot be loaded.
  [[nodiscard]] static Comm world();

  /// The ranks of the caller's communicator, given as `MPI_Comm_c2f(comm)`. Collective: Kiln's
  /// messages travel on a duplicate.
  [[nodiscard]] static Comm wrap(int fortran_handle);

  [[nodiscard]] int rank() const noexcept;
  [[nodiscard]] int size() const noexcept;
  /// This rank's place among those on its machine.
  [[nodiscard]] int local_rank() const noexcept;
  /// For `MPI_Comm_f2c`. Throws for a process alone that wraps no communicator.
  [[nodiscard]] int fortran_handle() const;

  /// This rank's device, where `name` is as `Device` takes it. Unless it has an index, the ranks of
  /// a machine take its GPUs in turn. They split the processors that they have in common, unless
  /// `OMP_NUM_THREADS` gives each its threads.
  [[nodiscard]] Device device(std::string_view name = {}) const;
  /// Whether MPI reads and writes this device's memory itself, with no copy through the host.
  [[nodiscard]] bool reaches(const Device& device) const;

  void barrier() const;

  /// Replaces each entry by its reduction over the ranks.
  void reduce(std::span<double> values, Op op = Op::sum) const;
  void reduce(std::span<std::int64_t> values, Op op = Op::sum) const;
  /// The same for device memory of double, float, int32 or int64. Waits for the device's stream.
  void reduce(const Memory& values, Op op = Op::sum) const;
  void sum(const Memory& values) const { reduce(values); }

  [[nodiscard]] double sum(double value) const { return reduced(value, Op::sum); }
  [[nodiscard]] double min(double value) const { return reduced(value, Op::min); }
  [[nodiscard]] double max(double value) const { return reduced(value, Op::max); }
  /// The sum of `value` over all ranks, and over those below this one.
  [[nodiscard]] std::int64_t total(std::int64_t value) const { return reduced(value, Op::sum); }
  [[nodiscard]] std::int64_t total_before(std::int64_t value) const;

  /// Gives every rank the root's bytes. All pass the same size.
  void broadcast_bytes(std::span<std::byte> bytes, int root = 0) const;
  /// The same for a vector or string, which takes the root's size.
  template <class Container>
  void broadcast(Container& values, int root = 0) const {
    std::size_t count = values.size();
    broadcast_bytes(std::as_writable_bytes(std::span(&count, 1)), root);
    values.resize(count);
    broadcast_bytes(std::as_writable_bytes(std::span(values)), root);
  }

  /// On the root, the vectors of all ranks, one after another; elsewhere nothing.
  template <class T>
  [[nodiscard]] std::vector<T> gather(const std::vector<T>& values, int root = 0) const {
    std::vector<std::span<const std::byte>> outgoing(size());
    outgoing.at(root) = std::as_bytes(std::span(values));
    std::vector<T> all;
    for (const std::string& bytes : exchange_bytes(outgoing)) append(all, bytes);
    return all;
  }
  /// The same on every rank.
  template <class T>
  [[nodiscard]] std::vector<T> all_gather(const std::vector<T>& values) const {
    std::vector<T> all = gather(values);
    broadcast(all);
    return all;
  }

  /// Sends `outgoing[r]` to each rank r, and returns what each has sent to this one.
  [[nodiscard]] std::vector<std::string> exchange_bytes(
      std::span<const std::span<const std::byte>> outgoing) const;
  template <class T>
  [[nodiscard]] std::vector<std::vector<T>> exchange(
      const std::vector<std::vector<T>>& outgoing) const {
    std::vector<std::span<const std::byte>> views;
    views.reserve(outgoing.size());
    for (const std::vector<T>& values : outgoing) views.push_back(std::as_bytes(std::span(values)));
    std::vector<std::vector<T>> incoming;
    for (const std::string& bytes : exchange_bytes(views)) append(incoming.emplace_back(), bytes);
    return incoming;
  }

  /// Start a message to or from another rank; both sides give the same size. Messages with one tag,
  /// from 0 to `max_tag`, arrive in order. With device memory, the call first waits for the stream.
  static constexpr int max_tag = 29999;
  [[nodiscard]] Request send(std::span<const std::byte> bytes, int to, int tag = 0) const;
  [[nodiscard]] Request receive(std::span<std::byte> bytes, int from, int tag = 0) const;
  [[nodiscard]] Request send(const Memory& values, int to, int tag = 0) const;
  [[nodiscard]] Request receive(const Memory& values, int from, int tag = 0) const;

  /// Writes `message` to standard error and has MPI end every rank with `status`. Any rank may call
  /// it alone; if several do, one message appears. A process alone prints it and returns.
  void abort(std::string_view message, int status = 1) const;

  /// Kiln's own view of it; null for a process alone.
  [[nodiscard]] const std::shared_ptr<comm::Transport>& transport() const noexcept {
    return transport_;
  }

 private:
  explicit Comm(std::shared_ptr<comm::Transport> transport) : transport_(std::move(transport)) {}

  template <class T>
  [[nodiscard]] T reduced(T value, Op op) const {
    reduce(std::span(&value, 1), op);
    return value;
  }
  template <class T>
  static void append(std::vector<T>& values, const std::string& bytes) {
    static_assert(std::is_trivially_copyable_v<T>, "values travel as bytes");
    const std::size_t first = values.size();
    values.resize(first + bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(values.data() + first), bytes.size());
  }

  std::shared_ptr<comm::Transport> transport_;
};

}  // namespace kiln
