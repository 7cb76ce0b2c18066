#pragma once

#include <QObject>
#include <functional>
#include <memory>

#include "ui/services/store_link.h"

namespace gesso::ui {

// Every result with its graph. Answers come later, and not at all if `context` has gone.
class History : public QObject {
  Q_OBJECT

 public:
  // For results that no node saved. The oldest go first; starred ones stay and do not count.
  static constexpr std::int64_t unsavedLimitBytes = std::int64_t{1} << 30;

  explicit History(StoreLink& store);

  // Also notes that the job has delivered it, so that a restart neither loses nor repeats it.
  void record(std::int64_t run, const QString& name, std::shared_ptr<const Job> job,
              const Picture& picture);
  void setStarred(const std::vector<std::int64_t>& ids, bool starred);
  // Saved files stay where they are. Our copies of unsaved results are deleted.
  void remove(const std::vector<StoredPicture>& pictures);
  void setUnsavedLimit(std::int64_t bytes) { limitBytes_ = bytes; }

  void find(const PictureFilter& filter, QObject* context,
            std::function<void(std::vector<StoredPicture>)> done);
  void graphOf(const StoredPicture& picture, QObject* context, std::function<void(Graph)> done);

  const Path& thumbnailFolder() const { return thumbnailFolder_; }

 signals:
  // Pictures came or went.
  void changed();

 private:
  class UnsavedFolder;

  StoreLink& store_;
  std::shared_ptr<UnsavedFolder> unsaved_;
  Path thumbnailFolder_;
  std::int64_t limitBytes_ = unsavedLimitBytes;
};

}  // namespace gesso::ui
