#pragma once

#include <functional>
#include <memory>

#include "engine/planning/work.h"

namespace gesso {

// Counts what operators would allocate and compute. While a Scope lives, those on its thread take
// and give tensors that have shapes and no data.
class DryRun {
 public:
  struct Ledger;

  class Scope {
   public:
    explicit Scope(const DryRun& run);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    std::shared_ptr<Ledger> outer_;
  };

  // While it lives, operators compute for real and count for nothing. For the few numbers that
  // decide what a dry run does: a file's scalars, a schedule.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    std::shared_ptr<Ledger> paused_;
  };

  // While it lives, work counts at this share. For code whose sizes depend on data: its dry run
  // takes the memory of the worst case, and the time of the usual one.
  class Share {
   public:
    explicit Share(double share);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();
  };

  // Device memory of this size, which is freed with the result.
  using Allocate = std::function<std::shared_ptr<void>(std::uint64_t bytes)>;

  // With `onDevice` it is a rehearsal: tensors have no data, but take their room on a device. A
  // whole job, with its plans, can run inside one, which tries an allocator without a GPU.
  explicit DryRun(Allocate onDevice = {});

  static bool isActive();
  static bool isRehearsal();

  Footprint live() const;
  // Each since it was last taken.
  Footprint takePeak();
  Work takeWork();

 private:
  std::shared_ptr<Ledger> ledger_;
};

}  // namespace gesso
