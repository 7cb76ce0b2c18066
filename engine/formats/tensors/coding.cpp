#include "engine/formats/tensors/coding.h"

#include "engine/formats/tensors/quantisation.h"

namespace gesso {
namespace {

std::int64_t roundedUpQuotient(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

// `begin` and `end` are indices in the whole tensor.
void keepNumbers(Coding::Side& side, std::int64_t begin, std::int64_t end) {
  if (side.bytes == 0) return;
  side.offset += (begin - side.first) * side.numberBytes();
  side.bytes = (end - begin) * side.numberBytes();
  side.first = begin;
}

Coding codingOfRows(Coding coding, std::int64_t first, std::int64_t count) {
  coding.firstRow += first;
  const std::int64_t endRow = coding.firstRow + count;
  keepNumbers(coding.sides[Coding::RowScales], coding.firstRow, endRow);
  if (!coding.has(Coding::BlockScales)) return coding;
  std::int64_t begin = coding.firstRow * coding.columns / coding.block;
  std::int64_t end = roundedUpQuotient(endRow * coding.columns, coding.block);
  if (coding.type->hasTiledScales) {
    const std::int64_t band = coding.tilesAcross() * Coding::tileRows * Coding::tileBlocks;
    begin = coding.firstRow / Coding::tileRows * band;
    end = roundedUpQuotient(endRow, Coding::tileRows) * band;
  }
  keepNumbers(coding.sides[Coding::BlockScales], begin, end);
  if (coding.has(Coding::NestedScales)) {
    keepNumbers(coding.sides[Coding::NestedScales], begin / coding.nestedBlock,
                roundedUpQuotient(end, coding.nestedBlock));
  }
  return coding;
}

}  // namespace

bool dividesAt(const TensorEntry& entry, std::int64_t rows) {
  if (entry.shape.empty() || entry.bytes == 0) return false;
  const Quantisation* blocks = findQuantisation(entry.dtype);
  return blocks == nullptr ||
         entry.elements() / entry.shape.front() * rows % blocks->blockElements == 0;
}

TensorEntry rowsOf(const TensorEntry& entry, std::int64_t first, std::int64_t count) {
  const std::int64_t rows = entry.shape.front();
  const Quantisation* blocks = findQuantisation(entry.dtype);
  const auto bytesOf = [&](std::int64_t some) -> std::uint64_t {
    if (blocks == nullptr) return entry.bytes / rows * some;
    return entry.elements() / rows * some / blocks->blockElements * blocks->blockBytes;
  };
  TensorEntry part = entry;
  part.shape.front() = count;
  part.bytes = bytesOf(count);
  part.offset += entry.strides.empty() ? bytesOf(first) : first * entry.strides.front();
  if (entry.coding)
    part.coding = std::make_shared<const Coding>(codingOfRows(*entry.coding, first, count));
  return part;
}

}  // namespace gesso
