#include "ui/services/token_counter.h"

#include <QCoreApplication>
#include <algorithm>

#include "engine/core/error.h"

namespace gesso::ui {

void TokenCounter::count(const QString& prompt, const std::function<void(const QString&)>& done) {
  background_.run(
      [this, text = prompt.toStdString()]() -> QString {
        try {
          const std::vector<TokenChunk> chunks = tokenizers_->clipChunks(text, clipEndToken);
          qsizetype tokens = 0;
          for (const TokenChunk& chunk : chunks)
            tokens += std::ranges::find(chunk.ids, clipEndToken) - chunk.ids.begin() - 1;
          return QCoreApplication::translate("Prompt", "%1 / %2 tokens")
              .arg(tokens)
              .arg(std::ssize(chunks) * (clipChunkLength - 2));
        } catch (const Error& error) {
          return error.what();
        }
      },
      done);
}

}  // namespace gesso::ui
