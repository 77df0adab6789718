#include "comm/waiting.hpp"

#include <algorithm>
#include <thread>

#include "comm/world.hpp"
#include "kiln/interop.hpp"

namespace kiln::comm {
namespace {

/// Calls `each` for the pieces of `bytes`; an empty message is one piece.
template <class Byte, class Each>
void for_each_piece(std::span<Byte> bytes, Each each) {
  do {
    const std::size_t count = std::min(bytes.size(), piece_bytes);
    each(bytes.first(count));
    bytes = bytes.subspan(count);
  } while (!bytes.empty());
}

/// MPI libraries reach device memory through the calling thread's current GPU.
std::shared_ptr<void> enter_device_of(const Memory& memory) {
  return memory.empty() ? nullptr : make_current(memory.device());
}

}  // namespace

bool wait_until(const std::function<bool()>& is_done, Seconds limit) {
  using namespace std::chrono_literals;
  constexpr auto spinning = 50us;
  constexpr auto yielding = 10ms;
  const auto start = std::chrono::steady_clock::now();
  while (!is_done()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited < spinning) continue;
    if (waited > limit) return false;
    read_world_mail();
    if (waited < yielding) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min<Seconds>(waited / 200, 1ms));
    }
  }
  return true;
}

void wait(Transport& transport, Pending pending) {
  wait_until([&] { return transport.test(pending); });
}

Transfer::~Transfer() {
  for (Pending& operation : pending) transport->abandon(operation);
}

void Transfer::send(std::span<const std::byte> bytes, int to, int tag) {
  const auto current = enter_device_of(memory);
  for_each_piece(bytes, [&](auto piece) { pending.push_back(transport->send(piece, to, tag)); });
}

void Transfer::receive(std::span<std::byte> bytes, int from, int tag) {
  const auto current = enter_device_of(memory);
  for_each_piece(bytes,
                 [&](auto piece) { pending.push_back(transport->receive(piece, from, tag)); });
}

void Transfer::wait() {
  const auto current = enter_device_of(memory);
  wait_until([this] {
    while (!pending.empty() && transport->test(pending.back())) pending.pop_back();
    return pending.empty();
  });
}

}  // namespace kiln::comm
