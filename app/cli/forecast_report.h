#pragma once

#include <string>
#include <vector>

#include "app/cli/run_record.h"
#include "engine/core/json.h"

// Forecasts, and runs beside their forecasts, for people and as JSON.
namespace gesso::cli {

// "Forecast: 3.9 GiB of a budget of 8.0 GiB, about 12 s."
std::string forecastSummary(const Forecast& forecast);
// Each step down the ladder, with its reason and cost.
std::vector<std::string> measureLines(const Graph& graph, const Forecast& forecast);

std::vector<std::string> forecastTable(const Graph& graph, const Forecast& forecast);
std::vector<std::string> comparisonTable(const RunRecord& run);

// Each node's `forecast`, and its `actual` if it has run.
OrderedJson nodesJson(const RunRecord& run);

// Both are empty for one device.
std::vector<std::string> deviceTable(const Forecast& forecast);
OrderedJson devicesJson(const Forecast& forecast);

}  // namespace gesso::cli
