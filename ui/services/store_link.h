#pragma once

#include <QDeadlineTimer>
#include <QObject>
#include <QPointer>
#include <QThreadPool>
#include <functional>
#include <memory>

#include "engine/client/store.h"

namespace gesso::ui {

// The store, on a thread of its own. Work is done in order, and all of it before this is destroyed.
class StoreLink : public QObject {
  Q_OBJECT

 public:
  explicit StoreLink(const Path& folder);
  ~StoreLink() override;

  void post(std::function<void(Store&)> work);

  // `done` gets the result on the GUI thread, unless `work` throws or `context` is gone.
  template <typename Work, typename Done>
  void ask(QObject* context, Work work, Done done) {
    post([this, alive = QPointer(context), work = std::move(work),
          done = std::move(done)](Store& store) {
      QMetaObject::invokeMethod(
          this,
          [alive, done, result = work(store)]() mutable {
            if (alive) done(std::move(result));
          },
          Qt::QueuedConnection);
    });
  }

  // Whether a store in memory stands in for one that could not be opened. Only `work` may ask.
  bool isTemporary() const { return isTemporary_; }

 signals:
  // A failure that keeps recurring is told once.
  void failed(const QString& message);

 private:
  void report(const QString& message);

  std::unique_ptr<Store> store_;
  bool isTemporary_ = false;
  QString lastFailure_;
  QDeadlineTimer quietUntil_;
  QThreadPool thread_;
};

}  // namespace gesso::ui
