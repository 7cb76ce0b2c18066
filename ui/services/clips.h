#pragma once

#include <QImage>
#include <QString>
#include <vector>

namespace gesso::ui {

// The frames of a video or an animation.
struct Clip {
  struct Frame {
    QImage image;
    int milliseconds = 0;
  };

  std::vector<Frame> frames;
  bool isCutShort = false;  // The rest would have taken more than its share of memory.
};

// No frames for a still picture, or for a file that cannot be played. It stops after the frame that
// reaches `mostBytes`. Too slow for the GUI thread.
Clip readClip(const QString& path, qsizetype mostBytes = qsizetype{512} << 20);

}  // namespace gesso::ui
