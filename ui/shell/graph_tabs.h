#pragma once

#include <QStackedWidget>
#include <QTabBar>

#include "ui/shell/graph_tab.h"

namespace gesso::ui {

// The open graphs, in the order of their bar, which the window places.
class GraphTabs : public QStackedWidget {
  Q_OBJECT

 public:
  GraphTabs();

  QTabBar& bar() { return *bar_; }
  GraphTab& current() const { return *static_cast<GraphTab*>(currentWidget()); }
  std::vector<GraphTab*> all() const;

  // In front. It takes the place of the one that was, if that is disposable and `mayReplace`.
  void add(GraphTab* tab, bool mayReplace);
  void bringForward(GraphTab& tab);
  void step(int by);
  // There must be another.
  void remove(GraphTab& tab);

 signals:
  void added(gesso::ui::GraphTab* tab);
  void switched();
  // A tab came, went, moved or has another name.
  void changed();
  void closeWanted(gesso::ui::GraphTab* tab);

 private:
  GraphTab* at(int index) const { return bar_->tabData(index).value<GraphTab*>(); }
  int indexInBar(const GraphTab& tab) const;
  void relabel(GraphTab& tab);

  QTabBar* bar_;
};

}  // namespace gesso::ui
