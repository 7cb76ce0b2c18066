#pragma once

#include "app/server/access.h"
#include "app/server/api.h"

namespace gesso::server {

// Serves until the process ends. `listening` gets the port once it is bound. Throws an Error if it
// cannot be.
void serveHttp(const Settings& settings, const Access& access, Api& api,
               const std::function<void(int port)>& listening);

}  // namespace gesso::server
