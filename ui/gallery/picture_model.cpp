#include "ui/gallery/picture_model.h"

#include <QDateTime>
#include <QLocale>
#include <QMimeData>
#include <QUrl>
#include <algorithm>

#include "ui/document/qt_text.h"

namespace gesso::ui {

QString fileNameOf(const StoredPicture& picture) {
  return picture.keptBytes > 0 ? QObject::tr("Unsaved preview")
                               : pathToQt(Path(picture.path).filename());
}

QString factsOf(const StoredPicture& picture) {
  const QDateTime made = QDateTime::fromMSecsSinceEpoch(picture.madeMilliseconds);
  const bool isThisYear = made.date().year() == QDate::currentDate().year();
  return QString("%1 × %2 · %3")
      .arg(picture.width)
      .arg(picture.height)
      .arg(QLocale().toString(made, isThisYear ? "d MMM hh:mm" : "d MMM yyyy"));
}

QString absenceOf(const StoredPicture& picture) {
  const QString cause = picture.replaced
                            ? QObject::tr("%1 was deleted, and a later picture has its name.")
                            : QObject::tr("%1 is missing, or cannot be read.");
  return cause.arg(toQt(picture.path)) + '\n' +
         QObject::tr("Restore its graph and run that to make it again.");
}

bool PictureModel::setPictures(std::vector<StoredPicture> pictures) {
  if (!std::ranges::equal(pictures, pictures_, {}, &StoredPicture::id, &StoredPicture::id)) {
    beginResetModel();
    pictures_ = std::move(pictures);
    endResetModel();
    return true;
  }
  if (pictures != pictures_) {
    pictures_ = std::move(pictures);
    emit dataChanged(index(0), index(rowCount() - 1));
  }
  return false;
}

void PictureModel::setStarred(const std::vector<std::int64_t>& ids, bool starred) {
  for (const std::int64_t id : ids) {
    if (const int row = rowOf(id); row >= 0) pictures_[row].starred = starred;
  }
  if (rowCount() > 0) emit dataChanged(index(0), index(rowCount() - 1));
}

int PictureModel::rowFrom(std::int64_t id) const {
  return static_cast<int>(
      std::ranges::lower_bound(pictures_, id, std::greater(), &StoredPicture::id) -
      pictures_.begin());
}

int PictureModel::rowOf(std::int64_t id) const {
  const int row = rowFrom(id);
  return row < rowCount() && at(row).id == id ? row : -1;
}

QVariant PictureModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const StoredPicture& picture = at(index.row());
  if (role == Qt::ToolTipRole) return plainToolTip(toQt(picture.path) + '\n' + factsOf(picture));
  if (role != Qt::AccessibleTextRole) return {};
  return fileNameOf(picture) + ", " + factsOf(picture) + (picture.starred ? tr(", starred") : "");
}

Qt::ItemFlags PictureModel::flags(const QModelIndex& index) const {
  return QAbstractListModel::flags(index) | Qt::ItemIsDragEnabled;
}

QMimeData* PictureModel::mimeData(const QModelIndexList& indexes) const {
  QList<QUrl> files;
  for (const QModelIndex& index : indexes) {
    if (!at(index.row()).replaced) files << QUrl::fromLocalFile(toQt(at(index.row()).path));
  }
  if (files.isEmpty()) return nullptr;
  auto* data = new QMimeData;
  data->setUrls(files);
  return data;
}

}  // namespace gesso::ui
