#include "backends/host/machine.hpp"

#include <fmt/core.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <vector>

#include "support/files.hpp"
#include "support/text.hpp"

namespace kiln::backend {
namespace {

constexpr std::size_t huge_page_bytes = 2 << 20;

std::atomic<std::size_t> held_bytes = 0;

std::string read_or_empty(const std::string& path) { return try_read_file(path).value_or(""); }

#ifdef __x86_64__

std::array<unsigned, 4> cpuid(unsigned leaf, unsigned subleaf = 0) {
  std::array<unsigned, 4> words{};
  __get_cpuid_count(leaf, subleaf, words.data(), &words[1], &words[2], &words[3]);
  return words;
}

Processor detect_processor() {
  const std::array brand{cpuid(0x80000002), cpuid(0x80000003), cpuid(0x80000004),
                         decltype(cpuid(0)){}};
  Processor processor{join(split(reinterpret_cast<const char*>(brand.data()), " "), " "), "x86-64"};
  if (__builtin_cpu_supports("avx512f")) {
    processor.architecture += " AVX-512";
    processor.vector_bytes = 64;
  } else if (__builtin_cpu_supports("avx")) {
    processor.architecture += __builtin_cpu_supports("avx2") ? " AVX2" : " AVX";
    processor.vector_bytes = 32;
  }
  // Left out: the stepping, the core's number, and the words that microcode updates change.
  const auto basic = cpuid(1);
  const auto extended = cpuid(7);
  processor.identity =
      fmt::format("{} {:x} {:x} {:x} {:x} {:x} {:x}", processor.architecture, basic[0] >> 4,
                  basic[2], extended[1], extended[2], cpuid(7, 1)[0], cpuid(0x80000001)[2]);
  return processor;
}

#else

Processor detect_processor() {
  utsname system{};
  uname(&system);
  const std::string model =
      read_or_empty("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
  return {fmt::format("{} processor", system.machine), system.machine,
          fmt::format("{} {:x} {:x} {}", system.machine, getauxval(AT_HWCAP), getauxval(AT_HWCAP2),
                      model)};
}

#endif

/// This process's control group and those above it, in version 2 of the interface.
std::vector<std::string> control_groups() {
  std::vector<std::string> folders{"/sys/fs/cgroup"};
  for (const std::string& line : split(read_or_empty("/proc/self/cgroup"), "\n")) {
    if (!line.starts_with("0::")) continue;
    for (const std::string& name : split(line.substr(3), "/")) {
      folders.push_back(fmt::format("{}/{}", folders.back(), name));
    }
  }
  return folders;
}

std::size_t detect_memory() {
  auto bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const auto apply_limit = [&bytes](const std::string& path) {
    const std::size_t limit = count_after(read_or_empty(path), "");
    if (limit != 0) bytes = std::min(bytes, limit);
  };
  for (const std::string& folder : control_groups()) apply_limit(folder + "/memory.max");
  apply_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes");
  return bytes;
}

int detect_quota() {
  std::uint64_t least = 0;
  const auto apply_limit = [&least](std::uint64_t time, std::uint64_t period) {
    if (time == 0 || period == 0) return;
    const std::uint64_t processors = (time + period - 1) / period;
    least = least == 0 ? processors : std::min(least, processors);
  };
  for (const std::string& folder : control_groups()) {
    const std::string limit = read_or_empty(folder + "/cpu.max");
    apply_limit(count_after(limit, ""), count_after(limit, " "));
  }
  apply_limit(count_after(read_or_empty("/sys/fs/cgroup/cpu/cpu.cfs_quota_us"), ""),
              count_after(read_or_empty("/sys/fs/cgroup/cpu/cpu.cfs_period_us"), ""));
  return static_cast<int>(least);
}

bool can_back(std::size_t bytes) {
  if (held_bytes + bytes > host_memory_bytes()) return false;
  if (bytes < 32 * huge_page_bytes) return true;
  const std::string status = read_or_empty("/proc/meminfo");
  const std::size_t available = count_after(status, "MemAvailable:");
  return available == 0 || bytes / 1024 <= available + count_after(status, "SwapFree:");
}

}  // namespace

const Processor& host_processor() {
  static const Processor processor = detect_processor();
  return processor;
}

int processor_quota() {
  static const int quota = detect_quota();
  return quota;
}

std::size_t host_memory_bytes() {
  static const std::size_t bytes = detect_memory();
  return bytes;
}

void* allocate_host(std::size_t bytes) {
  if (!can_back(bytes)) return nullptr;
  // Arrays that all start on a huge page's edge compete for the same cache sets, so each starts a
  // little later than the last.
  static std::atomic<std::size_t> large_count = 0;
  const bool is_large = bytes >= huge_page_bytes;
  const std::size_t stagger = is_large ? large_count++ % 16 * (4096 + 256) : 0;
  void* start = nullptr;
  if (posix_memalign(&start, is_large ? huge_page_bytes : 128, stagger + bytes) != 0)
    return nullptr;
  if (is_large) madvise(start, stagger + bytes, MADV_HUGEPAGE);
  held_bytes += bytes;
  return static_cast<char*>(start) + stagger;
}

void release_host(void* address, std::size_t bytes) noexcept {
  const std::size_t stagger =
      bytes >= huge_page_bytes ? reinterpret_cast<std::uintptr_t>(address) % huge_page_bytes : 0;
  std::free(static_cast<char*>(address) - stagger);
  held_bytes -= bytes;
}

}  // namespace kiln::backend
