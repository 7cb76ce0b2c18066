#pragma once

#include "app/server/http.h"

namespace gesso::server {

// /userdata: files that clients keep in `folder`, such as comfy-cli's saved workflows.
Answer answerUserData(const Path& folder, const Request& request);

}  // namespace gesso::server
