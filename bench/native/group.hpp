// What the SYCL versions share. A range's last axis varies fastest.
#pragma once

using Item = sycl::nd_item<3>;
using Pair = sycl::double2;

/// Memory that a work-group shares.
template <class T>
T& shared(const Item& item) {
  return *sycl::ext::oneapi::group_local_memory_for_overwrite<T>(item.get_group());
}

inline void local_barrier(const Item& item) {
  item.barrier(sycl::access::fence_space::local_space);
}
