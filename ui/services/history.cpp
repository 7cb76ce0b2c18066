#include "ui/services/history.h"

#include <QDateTime>
#include <QTemporaryDir>

#include "engine/core/locations.h"
#include "ui/services/picture_files.h"

namespace gesso::ui {
namespace {

void erase(Store& store, const std::vector<StoredPicture>& pictures, const Path& thumbnails) {
  if (pictures.empty()) return;
  std::vector<std::int64_t> ids;
  ids.reserve(pictures.size());
  for (const StoredPicture& picture : pictures) ids.push_back(picture.id);
  store.history().remove(ids);
  for (const StoredPicture& picture : pictures) {
    std::error_code alreadyGone;
    std::filesystem::remove(thumbnailFile(thumbnails, picture), alreadyGone);
    if (picture.keptBytes > 0 && !picture.replaced)
      std::filesystem::remove(picture.path, alreadyGone);
  }
}

}  // namespace

// Used only on the store's thread. Files that only a temporary store knows of must go when it does.
class History::UnsavedFolder {
 public:
  Path path(bool isTemporary) {
    if (isTemporary && !temporary_) temporary_.emplace();
    return isTemporary && temporary_->isValid() ? Path(temporary_->path().toStdString()) : lasting_;
  }

 private:
  Path lasting_ = dataFolder() / "unsaved";
  std::optional<QTemporaryDir> temporary_;
};

History::History(StoreLink& store)
    : store_(store),
      unsaved_(std::make_shared<UnsavedFolder>()),
      thumbnailFolder_(cacheFolder() / "thumbnails") {}

void History::record(std::int64_t run, const QString& name, std::shared_ptr<const Job> job,
                     const Picture& picture) {
  const auto work = [run, name = name.toStdString(), job = std::move(job),
                     picture = std::make_shared<const Picture>(picture),
                     &thread = store_.storeThread(), unsaved = unsaved_,
                     thumbnails = thumbnailFolder_, limitBytes = limitBytes_](Store& store) {
    const QDateTime now = QDateTime::currentDateTime();
    StoredPicture stored{.run = run,
                         .node = picture->node,
                         .index = picture->index,
                         .width = picture->width,
                         .height = picture->height,
                         .madeMilliseconds = now.toMSecsSinceEpoch()};
    if (picture->path.empty()) {
      const std::string png = pngWithGraph(imageOver(*picture), job->graph, picture->node);
      const std::string time = now.toString("yyyyMMdd_HHmmss").toStdString();
      stored.keptBytes = std::ssize(png);
      stored.path = writeNewFile(
          unsaved->path(thread.isTemporary()),
          [&](int attempt) { return formatted("preview_{}_{}.png", time, attempt + 1); }, png);
    } else {
      stored.path = std::filesystem::absolute(picture->path);
    }
    try {
      store.transact([&] {
        store.queue().keep(run, Delivery{picture->node, picture->index, picture->path});
        if (!picture->wasSavedBefore || !store.history().hasFile(stored.path))
          stored.id = store.history().add(stored, name, job->graph);
      });
    } catch (const Error&) {
      // The next try makes its own copy.
      std::error_code absent;
      if (stored.keptBytes > 0) std::filesystem::remove(stored.path, absent);
      throw;
    }
    if (stored.id == 0) return false;
    makeThumbnail(imageOver(*picture), thumbnailFile(thumbnails, stored));
    if (stored.keptBytes > 0) erase(store, store.history().keptBeyond(limitBytes), thumbnails);
    return true;
  };
  store_.write(this, work, [this](bool) { emit changed(); });
}

void History::setStarred(const std::vector<std::int64_t>& ids, bool starred) {
  store_.storeThread().write(
      [ids, starred](Store& store) { store.history().setStarred(ids, starred); });
}

void History::remove(const std::vector<StoredPicture>& pictures) {
  store_.ask(
      this,
      [pictures, thumbnails = thumbnailFolder_](Store& store) {
        erase(store, pictures, thumbnails);
        return true;
      },
      [this](bool) { emit changed(); });
}

void History::find(const PictureFilter& filter, QObject* context,
                   std::function<void(std::vector<StoredPicture>)> done) {
  store_.ask(
      context, [filter](Store& store) { return store.history().find(filter); }, std::move(done));
}

void History::graphOf(const StoredPicture& picture, QObject* context,
                      std::function<void(Graph)> done) {
  store_.ask(
      context, [run = picture.run](Store& store) { return store.history().graphOf(run); },
      std::move(done));
}

}  // namespace gesso::ui
