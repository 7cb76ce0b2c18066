#pragma once

#include <vector>

#include "engine/memory/run_context.h"

namespace gesso {

enum class TableAccess : std::uint8_t { Loaded, ByRowFromFile };

// [rows, length, width] on the compute device, in fp32: each id's row of the one weight in `table`.
// The ids −1, −2… are the rows of `embeddings`.
Tensor tokenVectors(RunContext& run, const WeightGroup& table, std::vector<std::int64_t> ids,
                    std::int64_t length, const WeightGroup& embeddings,
                    TableAccess access = TableAccess::Loaded);

}  // namespace gesso
