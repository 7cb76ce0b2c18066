#pragma once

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

  DryRun();

  static bool isActive();

  Footprint live() const;
  // Each since it was last taken.
  Footprint takePeak();
  Work takeWork();

 private:
  std::shared_ptr<Ledger> ledger_;
};

}  // namespace gesso
