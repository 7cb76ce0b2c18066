#pragma once

#include <c10/macros/Macros.h>

#include <cstdint>

// What the fused kernels are written with. It is compiled for the CPU and for a GPU.
namespace gesso::fused {

using Index = std::int64_t;

inline constexpr int packSize = 8;

C10_HOST_DEVICE constexpr Index packsIn(Index count) { return (count + packSize - 1) / packSize; }

// Neighbouring numbers, in fp32 whatever they are stored as.
struct Pack {
  float at[packSize];
};

template <typename T>
struct alignas(sizeof(T) * packSize < 16 ? sizeof(T) * packSize : 16) StoredPack {
  T at[packSize];

  // A GPU faults on a wide access that is not aligned, and a slice's rows may start anywhere.
  C10_HOST_DEVICE static bool liesAt(const T* place, Index count) {
    return count >= packSize && reinterpret_cast<std::uintptr_t>(place) % alignof(StoredPack) == 0;
  }
};

// Of the `count` numbers that there are from `from` on. Zeros make up the rest.
template <typename T>
C10_HOST_DEVICE C10_ALWAYS_INLINE Pack load(const T* from, Index count) {
  Pack pack;
  if (StoredPack<T>::liesAt(from, count)) {
    const StoredPack<T> stored = *reinterpret_cast<const StoredPack<T>*>(from);
    for (int i = 0; i < packSize; ++i) pack.at[i] = static_cast<float>(stored.at[i]);
  } else {
    for (int i = 0; i < packSize; ++i) pack.at[i] = i < count ? static_cast<float>(from[i]) : 0;
  }
  return pack;
}

template <typename T>
C10_HOST_DEVICE C10_ALWAYS_INLINE void store(T* to, const Pack& pack, Index count) {
  if (StoredPack<T>::liesAt(to, count)) {
    StoredPack<T> stored;
    for (int i = 0; i < packSize; ++i) stored.at[i] = static_cast<T>(pack.at[i]);
    *reinterpret_cast<StoredPack<T>*>(to) = stored;
  } else {
    for (int i = 0; i < packSize; ++i) {
      if (i < count) to[i] = static_cast<T>(pack.at[i]);
    }
  }
}

// An input of [batch, rows, columns], whose columns are adjacent. A stride of 0 repeats.
struct Rows {
  const void* data;
  Index perBatch;
  Index batchStride;
  Index rowStride;

  template <typename T>
  C10_HOST_DEVICE const T* row(Index index) const {
    return static_cast<const T*>(data) + index / perBatch * batchStride +
           index % perBatch * rowStride;
  }
};

}  // namespace gesso::fused
