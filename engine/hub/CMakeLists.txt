gesso_library(hub SOURCES *.cpp LINK gesso_library gesso_hashing CURL::libcurl)
