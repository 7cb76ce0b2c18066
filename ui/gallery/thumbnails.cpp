#include "ui/gallery/thumbnails.h"

#include "ui/document/qt_text.h"
#include "ui/services/picture_files.h"

namespace gesso::ui {
namespace {

Thumbnail load(const StoredPicture& picture, const Path& folder, int side) {
  const Path file = thumbnailFile(folder, picture);
  std::error_code noPicture;
  std::error_code noThumbnail;
  const auto pictureTime = std::filesystem::last_write_time(picture.path, noPicture);
  const auto thumbnailTime = std::filesystem::last_write_time(file, noThumbnail);
  Thumbnail thumbnail{.isMissing = picture.replaced || noPicture, .side = side};
  QImage& image = thumbnail.image;
  if (!noThumbnail) image.load(pathToQt(file));
  if (!thumbnail.isMissing && (image.isNull() || thumbnailTime < pictureTime)) {
    const QImage made = makeThumbnail(readPicture(picture), file);
    thumbnail.isMissing = made.isNull();
    if (!made.isNull()) image = made;
  }
  if (!image.isNull())
    image = image.scaled(side, side, Qt::KeepAspectRatio, Qt::SmoothTransformation);
  return thumbnail;
}

}  // namespace

Thumbnails::Thumbnails(Path folder) : folder_(std::move(folder)) { pool_.setMaxThreadCount(2); }

const Thumbnail* Thumbnails::get(const StoredPicture& picture, int side) {
  constexpr int mostOnOrder = 16;
  constexpr qsizetype leastBytes = 1024;
  const Thumbnail* have = cache_.object(picture.id);
  const bool isFresh = have != nullptr && have->side == side && have->age == age_ &&
                       (have->isMissing || !picture.replaced);
  if (isFresh || ordered_.size() >= mostOnOrder || ordered_.contains(picture.id)) return have;
  ordered_.insert(picture.id);
  pool_.start([this, picture, side, age = age_] {
    Thumbnail loaded = load(picture, folder_, side);
    loaded.age = age;
    QMetaObject::invokeMethod(
        this,
        [this, id = picture.id, loaded] {
          ordered_.remove(id);
          cache_.insert(id, new Thumbnail(loaded), loaded.image.sizeInBytes() + leastBytes);
          emit arrived();
        },
        Qt::QueuedConnection);
  });
  return have;
}

}  // namespace gesso::ui
