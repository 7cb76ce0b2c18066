#pragma once

#include <QDir>

// "~/" for the home folder, as people read and type it.
namespace gesso::ui {

inline QString withTilde(const QString& path) {
  const QString home = QDir::homePath() + '/';
  return path.startsWith(home) ? "~/" + path.mid(home.size()) : path;
}

inline QString withoutTilde(const QString& path) {
  return path == "~" || path.startsWith("~/") ? QDir::homePath() + path.mid(1) : path;
}

}  // namespace gesso::ui
