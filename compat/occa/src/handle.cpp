#include "state.hpp"

namespace occa::detail {

void Resource::free() {
  if (std::exchange(is_freed, true)) return;
  release();
  owner.reset();
  keep_alive.reset();
}

void DeviceState::adopt(const std::shared_ptr<Resource>& resource) {
  resource->owner = std::static_pointer_cast<DeviceState>(shared_from_this());
  const std::lock_guard lock(mutex);
  if (resources.size() ==
      resources.capacity()) {  // Sweeping only now keeps the mean cost constant.
    std::erase_if(resources, [](const auto& entry) { return entry.expired(); });
    resources.reserve(2 * resources.size() + 16);
  }
  resources.push_back(resource);
}

void DeviceState::release() {
  for (const auto& entry : std::exchange(resources, {})) {
    if (const auto resource = entry.lock()) resource->free();
  }
  inline_kernels.clear();
  first_stream = {};
  device.reset();
}

bool Handle::isInitialized() const noexcept {
  return state_.get() != nullptr && !state_.get()->is_freed;
}

void Handle::free() {
  if (const auto state = state_.take()) adapted([&] { state->free(); });
}

void Handle::dontUseRefs() {
  if (isInitialized()) state_.get()->keep_alive = state_.get();
}

device Handle::getDevice() const {
  if (!isInitialized()) return {};
  return Access::handle<device>(state_.get()->owner != nullptr ? state_.get()->owner
                                                               : state_.get());
}

const std::string& Handle::mode() const {
  static const std::string no_mode = "No Mode";
  return isInitialized() ? state_of<DeviceState>(getDevice()).mode.name : no_mode;
}

const json& Handle::properties() const {
  static const json none;
  return isInitialized() ? state_.get()->props : none;
}

}  // namespace occa::detail
