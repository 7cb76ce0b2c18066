#include "ui/shell/graph_tabs.h"

#include <QToolButton>

#include "ui/document/qt_text.h"
#include "ui/theme/icons.h"

namespace gesso::ui {

GraphTabs::GraphTabs() : bar_(new QTabBar) {
  bar_->setAccessibleName(tr("Open graphs"));
  bar_->setMovable(true);
  bar_->setExpanding(false);
  bar_->setElideMode(Qt::ElideMiddle);
  bar_->setSelectionBehaviorOnRemove(QTabBar::SelectPreviousTab);
  connect(bar_, &QTabBar::currentChanged, this, [this](int index) {
    if (at(index) != nullptr) bringForward(*at(index));
  });
  connect(bar_, &QTabBar::tabMoved, this, &GraphTabs::changed);
}

std::vector<GraphTab*> GraphTabs::all() const {
  std::vector<GraphTab*> tabs;
  tabs.reserve(bar_->count());
  for (int index = 0; index < bar_->count(); ++index) tabs.push_back(at(index));
  return tabs;
}

int GraphTabs::indexInBar(const GraphTab& tab) const {
  const std::vector<GraphTab*> tabs = all();
  return static_cast<int>(std::ranges::find(tabs, &tab) - tabs.begin());
}

void GraphTabs::add(GraphTab* tab, bool mayReplace) {
  if (count() > 0) current().view().editors().finish();
  GraphTab* replaced = mayReplace && count() > 0 && current().isDisposable() ? &current() : nullptr;
  addWidget(tab);
  const int index = bar_->addTab({});
  bar_->setTabData(index, QVariant::fromValue(tab));
  QToolButton* close = theme::iconButton(bar_, theme::Icon::Close, tr("Close the tab"));
  close->setFixedSize(20, 20);
  close->setFocusPolicy(Qt::NoFocus);
  bar_->setTabButton(index, QTabBar::RightSide, close);
  connect(
      close, &QToolButton::clicked, tab, [this, tab] { emit closeWanted(tab); },
      Qt::QueuedConnection);
  connect(&tab->document(), &Document::originChanged, this, [this, tab] { relabel(*tab); });
  connect(&tab->document().undoStack(), &QUndoStack::cleanChanged, this,
          [this, tab] { relabel(*tab); });
  emit added(tab);
  bringForward(*tab);
  if (replaced != nullptr) remove(*replaced);
  relabel(*tab);
}

void GraphTabs::bringForward(GraphTab& tab) {
  current().view().editors().finish();
  setCurrentWidget(&tab);
  {
    const QSignalBlocker blocker(bar_);
    bar_->setCurrentIndex(indexInBar(tab));
  }
  if (!bar_->hasFocus()) tab.setFocus();
  emit switched();
  emit changed();
}

void GraphTabs::step(int by) { bringForward(*at((bar_->currentIndex() + count() + by) % count())); }

void GraphTabs::remove(GraphTab& tab) {
  tab.autosave().discard();
  bar_->removeTab(indexInBar(tab));
  removeWidget(&tab);
  delete &tab;
  emit changed();
}

void GraphTabs::relabel(GraphTab& tab) {
  QString name = tab.displayName();
  if (name.endsWith(".gesso.json")) name.chop(QLatin1StringView(".gesso.json").size());
  name = fontMetrics().elidedText(name, Qt::ElideMiddle, 200).replace('&', "&&");
  bar_->setTabText(indexInBar(tab), tab.document().isModified() ? name + " •" : name);
  bar_->setTabToolTip(indexInBar(tab), plainToolTip(pathToQt(tab.document().origin().path)));
  emit changed();
}

}  // namespace gesso::ui
