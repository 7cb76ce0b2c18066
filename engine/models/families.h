#pragma once

// The model families, one folder each. A family's namespace defines recognise(), in its
// recognise.cpp and without LibTorch, and load(), loadText() and loadControl().
#define GESSO_FOR_EACH_FAMILY(APPLY) APPLY(sd)
