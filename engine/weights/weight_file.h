#pragma once

#include <memory>
#include <string>

#include "engine/formats/tensors/tensor_file_header.h"
#include "engine/ops/decoding.h"
#include "engine/ops/tensor.h"

namespace gesso {

// A model's file, or its shards one after another, mapped read-only.
class WeightFile {
 public:
  explicit WeightFile(std::shared_ptr<const TensorFileHeader> header);
  static std::shared_ptr<const WeightFile> open(const Path& path);

  const TensorFileHeader& header() const { return *header_; }
  // Names this version of this file.
  const std::string& stamp() const { return stamp_; }

  // Throws an Error if the tensor is missing, or is of a type that holds no weights.
  const TensorEntry& entry(const std::string& name) const;
  DType dtype(const std::string& name) const;  // Bytes, if it is quantised.
  // Whether its elements are its values, with no blocks to expand and no scale to apply.
  bool isPlain(const std::string& name) const;
  // As StoredTensor::granule().
  std::int64_t granule(const std::string& name) const { return withoutScales(name, {}).granule(); }
  // Over the mapping, with any scales. No data is read until it is used.
  StoredTensor stored(const std::string& name) const;

  // The tensor and its scales end to end, as they are kept in memory and cross the bus.
  std::uint64_t compactBytes(const std::string& name) const;
  // Into that many bytes on the host.
  void copyCompact(const std::string& name, const Tensor& bytes) const;
  // Over such a copy, on any device.
  StoredTensor storedIn(const std::string& name, const Tensor& bytes) const;

  // Its values on the host, in fp32.
  Tensor values(const std::string& name) const;

  // The tensor as stored, without its scales, over the mapping.
  Tensor view(const std::string& name) const;
  // Never a copy. If the elements are not packed, each one's bytes are its last dimension.
  Tensor rawBytes(const std::string& name) const;
  // If the tensor or its scales are not aligned, view() and stored() give copies.
  bool isAligned(const std::string& name) const;

  // The value of a tensor that has one element, of any type. It can be read in a dry run too.
  double scalar(const std::string& name) const;

  // Lets go of the tensor's pages, once it has been copied. The system still caches them.
  void releasePages(const std::string& name) const;

 private:
  StoredTensor withoutScales(const std::string& name, Tensor data) const;

  std::shared_ptr<const TensorFileHeader> header_;
  std::string stamp_;
  std::shared_ptr<char> mapping_;
};

}  // namespace gesso
