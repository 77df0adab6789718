#pragma once
// What Kiln asks of MPI. Nothing here waits for another rank but the making of a transport: Kiln
// does its own waiting, so that it can answer other ranks meanwhile.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "kiln/comm.hpp"

namespace kiln::comm {

/// An `MPI_Request`.
struct Pending {
  std::uint64_t handle = 0;
  /// For a receive, the size that the message must have; else -1.
  std::int64_t expected_bytes = -1;
};

struct Ranks {
  int rank = 0;
  int size = 1;
  int local_rank = 0;
  /// The most ranks that may run on any one of this rank's processors.
  int sharing_processors = 1;
  int fortran_handle = 0;
};

struct Envelope {
  int source = 0;
  std::size_t bytes = 0;
};

/// One communicator. Counts are below 2^31, and failures throw `Error`.
class Transport {
 public:
  virtual ~Transport() = default;

  [[nodiscard]] virtual const Ranks& ranks() const noexcept = 0;

  [[nodiscard]] virtual Pending barrier() = 0;
  /// In place, with the result on every rank.
  [[nodiscard]] virtual Pending reduce(void* values, int count, ElementType type, Comm::Op op) = 0;
  /// In place: the sum over this rank and those below.
  [[nodiscard]] virtual Pending running_sum(std::int64_t& value) = 0;
  [[nodiscard]] virtual Pending broadcast(std::span<std::byte> bytes, int root) = 0;
  /// One number to and from each rank.
  [[nodiscard]] virtual Pending transpose(const std::int64_t* sent, std::int64_t* received) = 0;

  [[nodiscard]] virtual Pending send(std::span<const std::byte> bytes, int to, int tag) = 0;
  [[nodiscard]] virtual Pending receive(std::span<std::byte> bytes, int from, int tag) = 0;
  /// The next message with this tag from any rank, if one has arrived.
  [[nodiscard]] virtual std::optional<Envelope> probe(int tag) = 0;

  /// Whether the operation is complete, after which `pending` is spent.
  [[nodiscard]] virtual bool test(Pending& pending) = 0;
  /// Gives up a send or a receive.
  virtual void abandon(Pending& pending) noexcept = 0;

  /// Whether messages may lie in the device memory of "cuda", "hip" or "level-zero".
  [[nodiscard]] virtual bool reaches(std::string_view runtime) const = 0;
  virtual void abort(int status) = 0;
};

struct MpiPlugin {
  static constexpr int current_version = 1;
  int version = current_version;
  /// Initialises MPI unless somebody has, and says whether it did.
  bool (*start)();
  void (*stop)();
  bool (*is_finalised)();
  int (*world_handle)();
  /// A duplicate of the communicator. Collective.
  std::unique_ptr<Transport> (*open)(int fortran_handle);
};

}  // namespace kiln::comm
