#include <fstream>

#include "engine/memory/budgets.h"
#include "engine/ops/host_allocator.h"
#include "tests/gpu/memory_checks.h"

namespace gesso::test {
namespace {

// What the program's own code may take beyond the budget.
constexpr std::uint64_t codeBytes = 400'000'000;

void groupLimits(const Rig& rig, const std::string& version, const std::string& membership,
                 const Path& limitFile) {
  const Path root = rig.models / ("cgroup-" + version);
  writeFileAtomically(root / "proc/meminfo",
                      "MemTotal: 67108864 kB\nMemFree: 1 kB\nMemAvailable: 33554432 kB\n");
  writeFileAtomically(root / "proc/self/cgroup", membership);
  writeFileAtomically(root / "sys/fs/cgroup/jobs/mine/memory.max", "max\n");
  const HostMemory unlimited = readHostMemory(root);
  const Path limit = root / "sys/fs/cgroup" / limitFile;
  writeFileAtomically(limit, "2147483648\n");
  writeFileAtomically(limit.parent_path() / "memory.stat",
                      "file 9\nanon 1000\nshmem 24\ntotal_rss 1000\ntotal_shmem 24\n");
  const HostMemory limited = readHostMemory(root);
  // Caches and pinned buffers are inside the budget.
  const std::uint64_t budget = defaultHostBudget(limited, 0);
  rig.report.check(unlimited.availableBytes == 32ULL << 30 && limited.totalBytes == 2ULL << 30 &&
                       limited.availableBytes == (2ULL << 30) - 1024 && budget > 1ULL << 30 &&
                       budget + codeBytes < 2ULL << 30,
                   formatted("under a parent's {} cgroup of 2 GiB, the host's budget is {}",
                             version, formatBytes(budget)));
}

std::uint64_t peakResidentBytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; word != "VmHWM:" && status >> word;) {
  }
  std::uint64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

}  // namespace

void controlGroups(const Rig& rig) {
  groupLimits(rig, "v2", "0::/jobs/mine\n", "jobs/memory.max");
  groupLimits(rig, "v1", "5:cpu:/\n4:memory:/jobs/mine\n", "memory/jobs/memory.limit_in_bytes");
}

void residentSize(const Rig& rig) {
  const WorkflowCase sample = workflowCases("full_size").back();
  const RecordedTokenizers tokenizers(sample);
  seededModel(rig, sample.model);
  ops::releaseHostCache();
  std::ofstream("/proc/self/clear_refs") << "5";  // Forgets the peak so far.
  Graph graph = sample.graph;
  graph.nodes.at("5").inputs["steps"] = 2;
  Workbench bench(rig.backend, tokenizers, rig.models);
  bench.caps.ram = 1500 << 20;
  const std::string fault = forecastFault(bench.run(graph, {"6"}), rig.backend);
  const std::uint64_t peak = peakResidentBytes();
  rig.report.check(fault.empty() && peak > bench.caps.ram / 2 && peak <= bench.caps.ram + codeBytes,
                   formatted("{} on the CPU in 1500 MiB: the system saw {} MiB at most {}",
                             sample.name, peak >> 20, fault));
}

}  // namespace gesso::test
