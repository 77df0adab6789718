#include "comm/world.hpp"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "comm/code_broker.hpp"
#include "comm/launcher.hpp"
#include "comm/plugin.hpp"
#include "comm/waiting.hpp"
#include "runtime/cache.hpp"
#include "support/fail.hpp"

namespace kiln::comm {
namespace {

/// How long a failing rank waits for the others to act before it ends them itself.
constexpr Seconds patience_in_failure{5};

struct World {
  explicit World(const MpiPlugin& plugin)
      : mpi(plugin),
        transport(mpi.open(mpi.world_handle())),
        mailbox(mpi.open(mpi.world_handle())) {}

  const MpiPlugin& mpi;
  std::shared_ptr<Transport> transport;
  Mailbox mailbox;
  CodeBroker broker{mailbox};
  std::thread::id thread = std::this_thread::get_id();
};

/// Never destroyed: it is used at exit.
std::atomic<World*> made_world = nullptr;

World* usable_world() {
  World* world = made_world;
  const bool is_usable =
      world != nullptr && world->thread == std::this_thread::get_id() && !world->mpi.is_finalised();
  return is_usable ? world : nullptr;
}

/// Rank 0 stays until the last rank comes, to answer it. A rank that leaves with a failure may be
/// one that the others are waiting for, so it does not wait for ever.
void finish_at_exit(int status, void* plugin) {
  try {
    if (World* world = usable_world()) {
      Transport& transport = world->mailbox.transport();
      const Seconds limit = status == 0 ? Seconds::max() : patience_in_failure;
      wait_until([&] { return world->mailbox.is_flushed(); }, patience_in_failure);
      Pending all_here = transport.barrier();
      std::fflush(nullptr);
      if (!wait_until([&] { return transport.test(all_here); }, limit)) transport.abort(status);
    }
    static_cast<const MpiPlugin*>(plugin)->stop();
  } catch (const Error& error) {
    print_error(error.what());
  }
}

std::string obtain_code(const std::string& key, const CodeBroker::Compile& compile) {
  World* world = usable_world();
  return world != nullptr ? world->broker.obtain(key, compile) : compile();
}

std::shared_ptr<Transport> make_world() {
  const std::optional<std::uint64_t> launched = launched_processes();
  if (!launched) return nullptr;
  std::unique_ptr<World> world;
  try {
    world = std::make_unique<World>(start_mpi());
  } catch (const Error& error) {
    fail(error.kind(),
         "a launcher has started this process, but MPI is not available: {} (with KILN_MPI=0, each "
         "process runs alone)",
         error.what());
  }
  if (world->transport->ranks().size == 1) {
    if (launched == 1U) return nullptr;
    fail(ErrorKind::unavailable,
         "the launcher has started at least {} processes, but MPI sees this one alone: build "
         "Kiln's MPI "
         "plug-in against the launcher's MPI (with KILN_MPI=0, each process runs alone)",
         *launched);
  }
  detail::set_code_source(obtain_code);
  made_world = world.release();
  return made_world.load()->transport;
}

}  // namespace

const MpiPlugin& start_mpi() {
  const auto& mpi = plugin<MpiPlugin>("mpi");
  if (mpi.start()) on_exit(finish_at_exit, const_cast<MpiPlugin*>(&mpi));
  return mpi;
}

std::shared_ptr<Transport> world_transport() {
  static const auto& transport = *new std::shared_ptr<Transport>(make_world());
  return transport;
}

void read_world_mail() {
  World* world = usable_world();
  if (world == nullptr) return;
  while (const std::optional<Letter> letter = world->mailbox.collect()) {
    if (letter->kind == Letter::Kind::abort) {
      print_error(letter->body);
      world->transport->abort(std::stoi(letter->subject));
    } else {
      world->broker.read(*letter);
    }
  }
}

void abort_ranks(Transport& transport, std::string_view message, int status) {
  if (World* world = usable_world(); world != nullptr && world->mailbox.rank() != 0) {
    world->mailbox.post(0, {Letter::Kind::abort, std::to_string(status), std::string(message)});
    wait_until([] { return false; }, patience_in_failure);
  }
  print_error(message);
  transport.abort(status);
}

void print_error(std::string_view message) {
  std::fflush(stdout);
  std::fputs(fmt::format("{}\n", message).c_str(), stderr);
  std::fflush(stderr);
}

}  // namespace kiln::comm
