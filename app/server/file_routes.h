#pragma once

#include "app/server/http.h"
#include "app/server/served_files.h"

// /view and /upload. Each throws an Error for a request that is not valid.
namespace gesso::server {

Answer viewFile(const ServedFiles& files, const Request& request);
Answer uploadImage(ServedFiles& files, const Request& request);
// Stores the picture that `original_ref` names, with the alpha of the one that was sent.
Answer uploadMask(ServedFiles& files, const Request& request);

}  // namespace gesso::server
