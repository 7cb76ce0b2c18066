#include <cstdlib>

#include "engine/cuda/cuda_backend.h"
#include "engine/ops/links/c10d_link.h"

#ifdef USE_C10D_NCCL
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
#endif

namespace gesso::cuda {

#ifdef USE_C10D_NCCL
std::unique_ptr<TensorLink> openLink(const TensorLink::Place& place, Device device) {
  // The ranks are on one machine, and watch each other. The user's own settings stand.
  ::setenv("NCCL_SOCKET_IFNAME", "lo", /*replace=*/0);
  ::setenv("TORCH_NCCL_ENABLE_MONITORING", "0", /*replace=*/0);
  using Nccl = c10d::ProcessGroupNCCL;
  const auto options = Nccl::Options::create();
  options->timeout = c10dTimeout;
  return linkOver(c10::make_intrusive<Nccl>(meetingStore(place), place.rank, place.size, options),
                  device);
}
#else
std::unique_ptr<TensorLink> openLink(const TensorLink::Place& place, Device /*device*/) {
  return openGlooLink(place);
}
#endif

}  // namespace gesso::cuda
