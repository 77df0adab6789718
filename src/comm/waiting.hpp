#pragma once
#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "comm/transport.hpp"

namespace kiln::comm {

using Seconds = std::chrono::duration<double>;

/// Polls `is_done`, and says whether it came true within `limit`. It reads the world's mail
/// meanwhile, and gives the processor away once the wait is no longer short.
bool wait_until(const std::function<bool()>& is_done, Seconds limit = Seconds::max());

void wait(Transport& transport, Pending pending);

/// Kiln's own tags, above the user's.
enum Tag : int { exchange_tag = Comm::max_tag + 1, gather_scatter_tag };

/// Messages of any size that are waited for together.
struct Transfer {
  explicit Transfer(std::shared_ptr<Transport> through) : transport(std::move(through)) {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  /// Gives up what is still under way, so that an exception cannot hang.
  ~Transfer();

  void send(std::span<const std::byte> bytes, int to, int tag);
  void receive(std::span<std::byte> bytes, int from, int tag);
  void wait();

  std::shared_ptr<Transport> transport;
  std::vector<Pending> pending;
  /// Device memory that the message is from or for, and its copy on the host if MPI needs one.
  Memory memory;
  std::vector<std::byte> staging;
  bool uploads = false;
};

/// MPI counts in ints, so longer runs of bytes travel in pieces of this size.
inline constexpr std::size_t piece_bytes = std::size_t{1} << 30;

}  // namespace kiln::comm
