#pragma once

#include <QObject>
#include <QThreadPool>
#include <utility>

namespace gesso::ui {

// Does disk work in order on a thread of its own, and hands each result to the GUI thread.
class Background {
 public:
  Background() { pool_.setMaxThreadCount(1); }
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  ~Background() { pool_.clear(); }

  // `work` must not throw. `done` is not called once this object is gone.
  template <typename Work, typename Done>
  void run(Work work, Done done) {
    pool_.start([this, work = std::move(work), done = std::move(done)]() mutable {
      QMetaObject::invokeMethod(
          &receiver_,
          [done = std::move(done), result = work()]() mutable { done(std::move(result)); },
          Qt::QueuedConnection);
    });
  }

 private:
  QObject receiver_;
  QThreadPool pool_;  // Last: it waits for its thread while the receiver still exists.
};

}  // namespace gesso::ui
