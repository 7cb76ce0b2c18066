#pragma once

#include <vector>

#include "engine/node_api/node_type.h"

namespace gesso::nodes {

NodeType stringConcatenate();
NodeType stringSubstring();
NodeType stringLength();
NodeType caseConverter();
NodeType stringTrim();
NodeType stringReplace();
NodeType stringContains();
NodeType stringCompare();
NodeType regexMatch();
NodeType regexExtract();
NodeType regexReplace();
NodeType truncateText();
NodeType stringFormat();
NodeType jsonExtractString();
NodeType dictionaryToString();
NodeType arrayToString();
NodeType cameraAngle();
NodeType previewAny();
NodeType saveText();

inline std::vector<NodeType> stringNodes() {
  return {stringConcatenate(), stringSubstring(),   stringLength(),
          caseConverter(),     stringTrim(),        stringReplace(),
          stringContains(),    stringCompare(),     regexMatch(),
          regexExtract(),      regexReplace(),      truncateText(),
          stringFormat(),      jsonExtractString(), dictionaryToString(),
          arrayToString(),     cameraAngle(),       previewAny(),
          saveText()};
}

}  // namespace gesso::nodes
