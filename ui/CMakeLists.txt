gesso_library(ui TOGETHER SOURCES */*.cpp */*/*.cpp
  LINK gesso_batch gesso_planning gesso_preview gesso_tokenizers Qt6::Widgets)
gesso_moc(gesso_ui)

# Most of the time to compile a file of the studio is in these.
set(GESSO_UI_HEADERS <QApplication> <QBoxLayout> <QLabel> <QPainter> <QPushButton> <QTimer>
  <algorithm> <filesystem> <format> <map> <set> <thread> CACHE INTERNAL "")
target_precompile_headers(gesso_ui PRIVATE ${GESSO_UI_HEADERS})
