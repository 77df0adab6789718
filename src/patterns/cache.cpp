#include "patterns/cache.hpp"

#include <algorithm>
#include <atomic>

#include "support/fail.hpp"

namespace kiln::patterns {
namespace {

constexpr std::size_t most_variants = 32;

thread_local ThreadCache* thread_cache = nullptr;

struct CacheOwner {
  CacheOwner() = default;
  CacheOwner(const CacheOwner&) = delete;
  CacheOwner& operator=(const CacheOwner&) = delete;
  ~CacheOwner() { delete std::exchange(thread_cache, nullptr); }
};

Index capacity_of(const detail::ViewState& view) {
  return view.is_scratch ? scratch_capacity(view) : 0;
}

void check_scratch(const detail::Call& call, const Usage& usage, const detail::Hardware& hardware) {
  std::size_t bytes = 0;
  for (const detail::Capture& capture : call.captures) {
    if (capture.view == nullptr) continue;
    bytes += capacity_of(*capture.view) * capture.type->size;
    require(bytes <= hardware.info.shared_memory_bytes,
            "{}:{}: with '{}' a team needs {} bytes of scratch memory, but {} has {}",
            usage.origin.file, usage.origin.line, capture.view->label, bytes, hardware.name,
            hardware.info.shared_memory_bytes);
  }
}

}  // namespace

Variant::Variant(const detail::Call& call, const Usage& usage, const Shape& shape,
                 const Traits& traits, const std::shared_ptr<detail::DeviceState>& device)
    : device_(device.get()),
      pattern_(call.pattern),
      is_league_(call.space.is_league),
      shape_(shape),
      traits_(traits) {
  for (std::size_t i = 0; i < call.captures.size(); ++i) {
    if (const detail::ViewState* view = call.captures[i].view) {
      views_.push_back({i, view->unit_dimension, capacity_of(*view), view->label});
    }
  }
  check_scratch(call, usage, *device->hardware);
  for (const detail::Reduction& each : call.reductions) reducers_.push_back(each.reducer);
  try {
    build(call, usage, shape, detail::Access::device(device));
  } catch (const Error& error) {
    // Votes cost a barrier for each trip, so they are for bodies that cannot be split without.
    if (!is_league_ || std::string_view(error.what()).find("barrier") == std::string_view::npos)
      throw;
    traits_.votes = true;
    build(call, usage, shape, detail::Access::device(device));
  }
}

void Variant::build(const detail::Call& call, const Usage& usage, const Shape& shape,
                    const Device& device) {
  program = generate(call, usage, shape, traits_);
  const Source source(fmt::format("{}:{}", usage.origin.file, usage.origin.line),
                      std::exchange(program.text, {}));
  try {
    kernel = device.build(source, program.name, {.implicit_barriers = false});
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(usage.origin.file)) throw;
    fail(error.kind(), "{}: error: this body cannot be built for {}\n{}", source.name,
         device.name(), error.what());
  }
}

bool Variant::suits(const detail::Call& call, const Shape& shape, const Traits& traits,
                    const detail::DeviceState* device) const {
  if (device != device_ || call.pattern != pattern_ || call.space.is_league != is_league_ ||
      traits.has_overlaps != traits_.has_overlaps || !(shape == shape_) ||
      call.reductions.size() != reducers_.size()) {
    return false;
  }
  for (std::size_t i = 0; i < reducers_.size(); ++i) {
    if (call.reductions[i].reducer != reducers_[i]) return false;
  }
  return std::all_of(views_.begin(), views_.end(), [&](const ViewKey& key) {
    const detail::ViewState& view = *call.captures[key.capture].view;
    return view.unit_dimension == key.unit_dimension && capacity_of(view) == key.scratch_capacity &&
           (!traits_.is_checked || view.label == key.label);
  });
}

const Variant& SiteCache::variant_for(const detail::Call& call, const Shape& shape,
                                      const Traits& traits,
                                      const std::shared_ptr<detail::DeviceState>& device) {
  auto found = variants.begin();
  while (found != variants.end() && !(*found)->suits(call, shape, traits, device.get())) ++found;
  if (found == variants.end()) {
    auto made = std::make_unique<Variant>(call, usage, shape, traits, device);
    if (variants.size() == most_variants) variants.pop_back();
    found = variants.insert(variants.begin(), std::move(made));
  }
  if (found != variants.begin()) std::rotate(variants.begin(), found, found + 1);
  return *variants.front();
}

ThreadCache& ThreadCache::own() {
  if (thread_cache == nullptr) {
    // A pattern that runs after the owner has gone, in a static object's destructor, gets a new
    // one.
    thread_local const CacheOwner owner;
    thread_cache = new ThreadCache;
  }
  return *thread_cache;
}

SiteCache& ThreadCache::of(detail::Site& site) {
  static std::atomic<int> last_id = 0;
  int id = atomic_load(&site.id);
  if (id == 0) {
    atomic_compare_exchange(&site.id, 0, ++last_id);
    id = atomic_load(&site.id);
  }
  const auto place = static_cast<std::size_t>(id);
  if (place >= sites.size()) sites.resize(place + 1);
  if (!sites[place]) sites[place] = std::make_unique<SiteCache>(site);
  return *sites[place];
}

}  // namespace kiln::patterns
