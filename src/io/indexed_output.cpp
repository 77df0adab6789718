// No system renames several files at once. So the pieces are written under names that nothing
// uses, and one rename of the index makes them the output. Only then do they take their usual names
// too, and the index is replaced again.
#include "io/indexed_output.hpp"

#include <algorithm>
#include <exception>
#include <filesystem>
#include <random>
#include <set>

#include "comm/together.hpp"
#include "kiln/support/temporaries.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

namespace kiln::meshing {
namespace {

namespace fs = std::filesystem;
using comm::attempt;

/// A name that goes away with the object, or at a signal, unless it is kept.
class Draft {
 public:
  explicit Draft(std::string path) : path_(std::move(path)) { add_temporary(path_); }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (!is_kept_) remove();
  }

  void keep() {
    is_kept_ = true;
    drop_temporary(path_);
  }

  void remove() const {
    std::error_code ignored;
    fs::remove(path_, ignored);
    drop_temporary(path_);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
  bool is_kept_ = false;
};

/// Gives a file a second name, in place of the file that has it. As for any output, a symbolic link
/// is written through, and the permissions stay.
void duplicate(const std::string& path, const std::string& name) {
  const Draft link(path + ".tmp");
  const fs::file_status earlier = fs::symlink_status(name);
  std::error_code no_hard_links;
  fs::create_hard_link(path, link.path(), no_hard_links);
  if (no_hard_links || fs::is_symlink(earlier)) return write_file(name, read_file(path));
  if (fs::exists(earlier)) fs::permissions(link.path(), earlier.permissions());
  fs::rename(link.path(), name);
}

std::string tail_of(int rank, const std::string& mark = "") {
  return fmt::format("_{}{}.vtu", rank, mark);
}

bool is_own_tail(const std::string& tail) {
  return tail.starts_with('_') && tail.ends_with(".vtu") &&
         tail.find_first_not_of("0123456789.", 1) == tail.size() - 3;
}

}  // namespace

void write_indexed(const Comm& comm, const IndexedOutput& pieces) {
  const bool is_root = comm.rank() == 0;
  const bool has_piece = static_cast<bool>(pieces.write_piece);
  const std::string index = pieces.stem + ".pvtu";
  const std::string usual = pieces.stem + tail_of(comm.rank());
  const std::vector<int> ranks = comm.gather(std::vector(has_piece ? 1 : 0, comm.rank()));
  std::random_device random;
  std::string mark = fmt::format(".{}{}", random(), random());
  comm.broadcast(mark);
  const auto write_index = [&](const std::string& with_mark) {
    if (!is_root) return;
    std::vector<std::string> tails(ranks.size());
    std::ranges::transform(ranks, tails.begin(),
                           [&](int rank) { return tail_of(rank, with_mark); });
    write_file(index, pieces.index_of(tails));
  };

  Draft draft(pieces.stem + tail_of(comm.rank(), mark));
  std::set<std::string> earlier;
  const auto require_success = [&](const std::function<void()>& work) {
    const std::exception_ptr error = attempt(comm, work);
    if (!error) return;
    draft.remove();
    comm.barrier();  // The first rank to throw may end the others.
    std::rethrow_exception(error);
  };
  require_success([&] {
    if (is_root && is_regular_file(index)) {
      const std::vector<std::string> tails = pieces.tails_in(try_read_file(index).value_or(""));
      earlier = {tails.begin(), tails.end()};
    }
    if (!has_piece) return;
    check_writable(usual);
    pieces.write_piece(draft.path());
  });

  // From here a rank cannot know whether the index lists its draft, so it must not remove that.
  const SignalDelay delay;
  draft.keep();
  comm.barrier();
  require_success([&] { write_index(mark); });
  // The output is whole. If what follows fails, its pieces only keep their longer names.
  const auto take_usual_name = [&] {
    if (has_piece) duplicate(draft.path(), usual);
  };
  if (attempt(comm, take_usual_name) || attempt(comm, [&] { write_index(""); })) return;
  draft.remove();
  for (const int rank : ranks) earlier.erase(tail_of(rank));
  for (const std::string& tail : earlier) {
    std::error_code ignored;
    if (is_own_tail(tail)) fs::remove(pieces.stem + tail, ignored);
  }
  comm.barrier();
}

}  // namespace kiln::meshing
