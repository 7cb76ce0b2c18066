#include "nodes/training/fingerprint.h"

#include <map>
#include <set>

#include "engine/core/format.h"
#include "engine/library/hashing/digests.h"
#include "engine/ops/dry_run.h"
#include "engine/ops/host_allocator.h"
#include "engine/ops/matrices.h"

namespace gesso::nodes {
namespace {

std::string hexOfKey(const ResultKeyBuilder& fields) {
  const ResultKey key = fields.key();
  return formatted("{:016x}{:016x}", key[0], key[1]);
}

// Like Expression::key, but with each stored tensor's bytes in place of its file's stamp.
class FormulaDigests {
 public:
  explicit FormulaDigests(const RunContext& run) : run_(run) {}

  std::string of(const Formula& x) {
    if (const auto known = known_.find(x->key); known != known_.end()) return known->second;
    std::string text = formatted("{} {} {} {} {}", static_cast<int>(x->kind), x->rows, x->columns,
                                 x->firstRow, static_cast<int>(x->lengths));
    if (x->file) text += " " + ofTensor(*x->file, x->name);
    for (const double factor : x->factors) text += formatted(" {:a}", factor);
    for (const Formula& operand : x->operands) text += " " + of(operand);
    return known_[x->key] = quickDigestOf(text);
  }

 private:
  // In pieces, so that a large table's pages are never all in memory.
  std::string ofTensor(const WeightFile& file, const std::string& name) const {
    constexpr std::size_t pieceBytes = 16 << 20;
    const TensorEntry& entry = file.entry(name);
    const ops::Uncounted onlyForAScatteredTensor;
    const Tensor packed = entry.strides.empty()
                              ? file.rawBytes(name)
                              : ops::reshape(ops::copy(file.rawBytes(name)), {-1});
    const std::string_view bytes = ops::memoryOf(packed);
    std::string text = formatted("{} {} {}", name, entry.dtype, entry.scale);
    for (std::size_t at = 0; at < bytes.size(); at += pieceBytes) {
      run_.showLife();
      run_.throwIfCancelled();
      text += quickDigestOf(bytes.substr(at, pieceBytes));
      file.releasePages(name);
    }
    if (!entry.coding) return text;
    for (const Tensor& scales : file.stored(name).sides) {
      if (scales.defined()) text += quickDigestOf(ops::memoryOf(scales));
    }
    file.releasePages(name);
    return text;
  }

  const RunContext& run_;
  std::map<std::string, std::string> known_;
};

void addAsReleased(ResultKeyBuilder& fields, const WeightGroup& weights,
                   const WeightPatches& patches) {
  constexpr std::size_t sampledBytes = 256;
  for (const Weight& weight : weights) {
    const std::string& name = weight->parts.front();
    fields.add(name);
    if (!weight->file->entry(name).strides.empty()) continue;
    fields.add(ops::memoryOf(weight->file->rawBytes(name)).substr(0, sampledBytes));
    weight->file->releasePages(name);
  }
  std::set<std::string> keys;
  if (patches) {
    for (const auto& [key, formula] : patches->formulas) keys.insert(key + formula->key);
  }
  for (const std::string& key : keys) fields.add(key);
}

}  // namespace

void FingerprintBuilder::add(std::string_view field) {
  contents_.add(field);
  released_.add(field);
}

void FingerprintBuilder::add(const Fingerprint& part) {
  contents_.add(part.contents);
  released_.add(part.released);
}

void FingerprintBuilder::addWeights(const RunContext& run, const WeightGroup& weights,
                                    const WeightPatches& patches) {
  if (DryRun::isActive()) return;
  addAsReleased(released_, weights, patches);
  FormulaDigests digests(run);
  // Sorted, since the order in which a model lists its weights may change with its code.
  std::multiset<std::string> all;
  for (const Weight& weight : weights) {
    if (weight->recipe) {
      for (const Formula& piece : weight->recipe->pieces) all.insert(digests.of(piece));
    } else {
      for (const std::string& part : weight->parts)
        all.insert(digests.of(formula::stored(weight->file, part)));
    }
  }
  if (patches) {
    for (const auto& [key, formula] : patches->formulas) all.insert(digests.of(formula));
  }
  for (const std::string& digest : all) contents_.add(digest);
}

Fingerprint FingerprintBuilder::finish() const {
  return {hexOfKey(contents_), hexOfKey(released_)};
}

}  // namespace gesso::nodes
