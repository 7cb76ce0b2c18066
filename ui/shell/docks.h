#pragma once

#include <QDockWidget>
#include <QMainWindow>
#include <map>
#include <set>
#include <vector>

namespace gesso::ui {

// The panels around the canvas. They can be moved, stacked, floated and closed.
class Docks : public QObject {
  Q_OBJECT

 public:
  explicit Docks(QMainWindow& window);

  // `name` is what the settings know it by. Panels at the side start as tabs of one stack.
  QDockWidget* add(const char* name, const QString& title, QWidget* panel,
                   Qt::DockWidgetArea area = Qt::RightDockWidgetArea);
  const std::vector<QDockWidget*>& all() const { return docks_; }
  QDockWidget& named(const char* name) const;
  // In view, and not behind another.
  bool isShowing(const char* name) const;

  void reveal(QDockWidget& dock, bool takesFocus);
  // False if there is no saved arrangement, and then they have the usual one.
  bool restore();
  void save() const;
  void reset();

 signals:
  void changed();

 private:
  void tidyTitles();

  QMainWindow& window_;
  std::vector<QDockWidget*> docks_;
  std::map<QDockWidget*, Qt::DockWidgetArea> usualAreas_;
  std::set<const QDockWidget*> showing_;
};

}  // namespace gesso::ui
