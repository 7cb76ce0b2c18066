#include "ui/shell/docks.h"

#include <QBoxLayout>
#include <QLabel>
#include <QTabBar>
#include <QToolButton>
#include <algorithm>

#include "ui/shell/settings.h"
#include "ui/theme/icons.h"

namespace gesso::ui {
namespace {

constexpr int sideWidth = 372;
constexpr int bottomHeight = 150;

QWidget* titleBarFor(QDockWidget& dock) {
  auto* bar = new QWidget(&dock);
  QLabel* title = theme::plainLabel(bar);
  title->setText(dock.windowTitle());
  QToolButton* close = theme::iconButton(bar, theme::Icon::Close, Docks::tr("Close the panel"));
  QObject::connect(close, &QToolButton::clicked, &dock, &QWidget::close);
  auto* row = new QWidget(bar);
  auto* layout = new QHBoxLayout(row);
  layout->setContentsMargins(14, 3, 8, 1);
  layout->addWidget(title, 1);
  layout->addWidget(close);
  auto* outer = new QVBoxLayout(bar);
  outer->setContentsMargins({});
  outer->addWidget(row);
  return bar;
}

}  // namespace

Docks::Docks(QMainWindow& window) : window_(window) {
  window.setDockOptions(QMainWindow::AllowTabbedDocks | QMainWindow::AllowNestedDocks |
                        QMainWindow::GroupedDragging);
  window.setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
  window.setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
}

QDockWidget* Docks::add(const char* name, const QString& title, QWidget* panel,
                        Qt::DockWidgetArea area) {
  auto* dock = new QDockWidget(title, &window_);
  dock->setObjectName(name);
  dock->setWidget(panel);
  dock->setTitleBarWidget(titleBarFor(*dock));
  window_.addDockWidget(area, dock);
  docks_.push_back(dock);
  usualAreas_[dock] = area;
  connect(dock, &QDockWidget::visibilityChanged, this, [this, dock](bool visible) {
    showing_.erase(dock);
    if (visible) showing_.insert(dock);
    emit changed();
  });
  connect(dock, &QDockWidget::visibilityChanged, this, &Docks::tidyTitles, Qt::QueuedConnection);
  connect(dock, &QDockWidget::topLevelChanged, this, &Docks::tidyTitles, Qt::QueuedConnection);
  connect(dock, &QDockWidget::dockLocationChanged, this, &Docks::tidyTitles, Qt::QueuedConnection);
  return dock;
}

QDockWidget& Docks::named(const char* name) const {
  return **std::ranges::find(docks_, QString(name), &QDockWidget::objectName);
}

bool Docks::isShowing(const char* name) const { return showing_.contains(&named(name)); }

void Docks::reveal(QDockWidget& dock, bool takesFocus) {
  const bool wasClosed = dock.isHidden();
  dock.show();
  dock.raise();
  if (wasClosed && window_.dockWidgetArea(&dock) == Qt::BottomDockWidgetArea)
    window_.resizeDocks({&dock}, {bottomHeight}, Qt::Vertical);
  if (!takesFocus) return;
  dock.activateWindow();
  QList<QWidget*> widgets = dock.widget()->findChildren<QWidget*>();
  widgets.prepend(dock.widget());
  const auto first = std::ranges::find_if(widgets, [](const QWidget* widget) {
    return widget->isVisible() && widget->isEnabled() &&
           (widget->focusProxy() != nullptr || (widget->focusPolicy() & Qt::TabFocus) != 0);
  });
  if (first != widgets.end()) (*first)->setFocus(Qt::ShortcutFocusReason);
}

bool Docks::restore() {
  reset();
  const bool restored = window_.restoreState(settings::open().value("docks").toByteArray());
  tidyTitles();
  return restored;
}

void Docks::save() const { settings::open().setValue("docks", window_.saveState()); }

void Docks::reset() {
  QDockWidget* first = docks_.front();
  for (QDockWidget* dock : docks_) {
    const Qt::DockWidgetArea area = usualAreas_.at(dock);
    dock->setFloating(false);
    window_.addDockWidget(area, dock);
    if (area == Qt::RightDockWidgetArea && dock != first) window_.tabifyDockWidget(first, dock);
    dock->setVisible(area == Qt::RightDockWidgetArea);
  }
  first->raise();
  window_.resizeDocks({first}, {sideWidth}, Qt::Horizontal);
}

// A panel in a stack is named, and dragged, by its tab.
void Docks::tidyTitles() {
  for (QDockWidget* dock : docks_) {
    const bool isStacked =
        std::ranges::any_of(window_.tabifiedDockWidgets(dock),
                            [](const QDockWidget* other) { return !other->isHidden(); });
    dock->titleBarWidget()->layout()->itemAt(0)->widget()->setHidden(isStacked);
  }
  for (QTabBar* bar : window_.findChildren<QTabBar*>(Qt::FindDirectChildrenOnly))
    bar->setAccessibleName(tr("Panels"));
}

}  // namespace gesso::ui
