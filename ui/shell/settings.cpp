#include "ui/shell/settings.h"

#include "engine/core/locations.h"
#include "ui/document/qt_text.h"

namespace gesso::ui::settings {
namespace {

std::vector<Path> paths(const char* key) {
  std::vector<Path> found;
  for (const QString& path : open().value(key).toStringList()) found.push_back(pathFromQt(path));
  return found;
}

void setPaths(const char* key, const std::vector<Path>& wanted) {
  if (wanted == paths(key)) return;
  QStringList texts;
  for (const Path& path : wanted) texts << pathToQt(path);
  open().setValue(key, texts);
}

}  // namespace

QSettings open() { return {pathToQt(configFolder() / "studio.ini"), QSettings::IniFormat}; }

theme::Look look() {
  return open().value("theme") == "light" ? theme::Look::Light : theme::Look::Dark;
}

void setLook(theme::Look look) {
  open().setValue("theme", look == theme::Look::Light ? "light" : "dark");
}

std::vector<Path> recentFiles() { return paths("recentFiles"); }

void noteRecentFile(const Path& path) {
  constexpr std::size_t mostRecent = 12;
  std::vector<Path> recent = recentFiles();
  std::erase(recent, path);
  recent.insert(recent.begin(), path);
  recent.resize(std::min(recent.size(), mostRecent));
  setPaths("recentFiles", recent);
}

std::vector<Path> openFiles() { return paths("openFiles"); }

void setOpenFiles(const std::vector<Path>& paths) { setPaths("openFiles", paths); }

}  // namespace gesso::ui::settings
