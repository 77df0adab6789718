#include "sums.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>

namespace kiln::ceed {
namespace {

struct Claim {
  const Sums* owner;
  const double* begin;
  const double* end;
  bool is_direct;

  [[nodiscard]] bool overlaps(const Buffer<double>& array) const {
    return std::less<const double*>()(begin, array.data() + array.size()) &&
           std::less<const double*>()(array.data(), end);
  }
};

std::mutex mutex;
std::condition_variable released;
std::vector<Claim> claims;

bool is_unclaimed(const Buffer<double>& array) {
  return std::ranges::none_of(claims, [&](const Claim& claim) { return claim.overlaps(array); });
}

}  // namespace

thread_local Sums::Zeros Sums::spare_;

Sums::~Sums() {
  if (targets_.empty()) return;
  const std::scoped_lock lock(mutex);
  std::erase_if(claims, [&](const Claim& claim) { return claim.owner == this; });
  released.notify_all();
}

Buffer<double> Sums::place_for(const Buffer<double>& array) {
  if (!is_host_ || array.empty()) return array;
  for (const Target& known : targets_) {
    if (known.array.data() == array.data() && known.array.size() == array.size())
      return known.place;
  }
  Target& target = targets_.emplace_back(Target{array, array, {}});
  {
    const std::scoped_lock lock(mutex);
    const bool is_alone = is_unclaimed(array);
    claims.push_back({this, array.data(), array.data() + array.size(), is_alone});
    if (is_alone) return array;
  }
  target.apart = std::exchange(spare_, {});
  if (target.apart.size < array.size()) {
    // Pages that this thread's elements do not reach then take no memory.
    target.apart.values.reset(static_cast<double*>(calloc(array.size(), sizeof(double))));
    check(target.apart.values != nullptr, CEED_ERROR_MAJOR, "out of memory for {} entries",
          array.size());
    target.apart.size = array.size();
  }
  return target.place = array.device().wrap(target.apart.values.get(), array.size());
}

void Sums::wait_for(const Buffer<double>& array) {
  targets_.push_back({array, array, {}});
  std::unique_lock lock(mutex);
  released.wait(lock, [&] { return is_unclaimed(array); });
  claims.push_back({this, array.data(), array.data() + array.size(), true});
}

void Sums::finish() {
  if (std::ranges::all_of(targets_, [](const Target& target) { return !target.apart.values; }))
    return;
  std::unique_lock lock(mutex);
  // No thread waits while it keeps others waiting.
  std::erase_if(claims, [&](const Claim& claim) { return claim.owner == this && claim.is_direct; });
  released.notify_all();
  released.wait(lock, [&] {
    return std::ranges::none_of(claims, [&](const Claim& claim) {
      return claim.is_direct && std::ranges::any_of(targets_, [&](const Target& target) {
               return target.apart.values && claim.overlaps(target.array);
             });
    });
  });
  lock.unlock();
  for (Target& target : targets_) {
    double* terms = target.apart.values.get();
    if (terms == nullptr) continue;
    for (double& sum : std::span(target.array.data(), target.array.size())) {
      if (*terms != 0)
        std::atomic_ref(sum).fetch_add(std::exchange(*terms, 0), std::memory_order_relaxed);
      ++terms;
    }
    spare_ = std::exchange(target.apart, {});
  }
}

}  // namespace kiln::ceed
