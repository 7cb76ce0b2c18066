#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "engine/models/layers/feed_forward.h"
#include "engine/sampling/site_hooks.h"

namespace gesso::mmdit {

// The parts of a multimodal diffusion transformer (Esser et al., 2024). Text and picture are
// streams of tokens, [batch, tokens, width], with weights of their own and one attention.

// What the timestep and the pooled prompt make of one sublayer.
struct Modulation {
  // The sublayer's input: x, normalised, scaled and shifted. Where `x` is a chunk of a stream,
  // `firstToken` says where it starts.
  Tensor before(const Tensor& x, std::int64_t firstToken = 0) const;
  // x, with the sublayer's output.
  Tensor after(const Tensor& x, const Tensor& change, std::int64_t firstToken = 0) const;
  // The same up to `token`, and `next` from there on, as for references that are free of noise. The
  // token may lie outside the stream.
  Modulation followedBy(std::int64_t token, Modulation next) const;

  Tensor shift;  // Each is [1 or batch, 1, width].
  Tensor scale;
  Tensor gate;
  std::shared_ptr<const Modulation> later;  // Null if these hold for every token.
  std::int64_t laterFrom = 0;
};

// Each sublayer's modulation, followed by its own in `next`.
std::vector<Modulation> followedBy(std::vector<Modulation> modulations, std::int64_t token,
                                   const std::vector<Modulation>& next);

// One layer that gives every sublayer's modulation. The last may lack its gate.
class Modulator {
 public:
  Modulator(const WeightSource& source, std::int64_t width, std::int64_t vectors,
            Bias bias = Bias::Present)
      : layer_(source, width, vectors * width, bias) {}
  explicit Modulator(Linear layer) : layer_(std::move(layer)) {}

  // `condition` is [batch, 1, width], already through its SiLU.
  std::vector<Modulation> forward(const Lease& lease, const Tensor& condition) const;

 private:
  Linear layer_;
};

struct Heads {
  Tensor queries;
  Tensor keys;
  Tensor values;
};

// A stream's way into attention, and out again.
class StreamAttention {
 public:
  struct Names {
    std::vector<std::string> inputs;  // For queries, keys and values, or one layer for all three.
    const char* output;               // Null if there is no such layer;
    const char* queryNorm;            // so too the norms.
    const char* keyNorm;
    const char* normWeight = "weight";
    double epsilon = 1e-6;
    Bias bias = Bias::Present;
  };

  StreamAttention(const WeightSource& source, const Names& names, std::int64_t width);

  bool hasOutput() const { return output_.has_value(); }
  Heads enter(const Lease& lease, const Tensor& x,
              const std::optional<ops::Rotation>& rotation) const;
  Tensor leave(const Lease& lease, const Tensor& attended) const {
    return output_->forward(lease, attended);
  }

 private:
  Linear input_;
  std::optional<RmsNorm> queryNorm_;
  std::optional<RmsNorm> keyNorm_;
  std::optional<Linear> output_;
};

// Every attention's keys and values for all of the tokens, while a patch has only some.
class KeyStore {
 public:
  // Before the blocks are gone through, with all of the tokens or with the next patch.
  void rewind() { next_ = 0; }
  // Stores the next attention's, and gives it those of all the tokens.
  void complete(Heads& heads);

 private:
  struct Kept {
    Tensor keys;
    Tensor values;
    std::int64_t nextToken = 0;
  };

  std::vector<Kept> kept_;
  std::size_t next_ = 0;
};

// What every block of one pass shares.
struct BlockInputs {
  Tensor condition;
  std::int64_t heads = 0;
  std::optional<ops::Rotation> rotation;
  AttentionMask mask;  // For a family that pads prompts: [batch, 1, 1, all of the tokens].
  // If set, it sees every stream's heads together, and may add keys and values to them.
  std::function<void(Heads& heads)> beforeAttention;

  // Trunk sets the rest.
  KeyStore* keys = nullptr;
  Sites sites;
  Site attentionSite;
  std::int64_t imageTokens = 0;      // Of the whole picture.
  std::int64_t firstQuery = 0;       // Where the streams start among all of the tokens.
  std::int64_t firstImageToken = 0;  // Where the picture's stream starts among its own.

  std::optional<ops::Rotation> rotationOf(std::int64_t firstToken, std::int64_t tokens) const;
};

// Over the streams' tokens one after another.
Tensor attend(const Lease& lease, std::vector<Heads> streams, const BlockInputs& inputs);

// The same for a block in which all tokens are one stream. `x` is already modulated.
Tensor attendAlone(const Lease& lease, const StreamAttention& attention, Tensor x,
                   const BlockInputs& inputs);

// A stream, in the attention sublayer of one block.
struct StreamStep {
  Tensor& tokens;
  const StreamAttention& attention;
  const Modulation& modulation;
};
// Updates each stream that has a way out. One whose tokens are undefined is passed over.
void attendTogether(const Lease& lease, std::initializer_list<StreamStep> streams,
                    const BlockInputs& inputs);

// The feed-forward sublayer, in chunks if the plan says so.
template <typename Layer>
Tensor feedForward(const Lease& lease, const Layer& layer, const Tensor& x,
                   const Modulation& modulation) {
  return inTokenChunks(lease.run(), x, 1, [&](const Tensor& chunk, std::int64_t start) {
    return modulation.after(chunk, layer.forward(lease, modulation.before(chunk, start)), start);
  });
}

// The last layer, back to patches.
class FinalLayer {
 public:
  FinalLayer(const WeightSource& source, std::int64_t width, Bias bias = Bias::Present);

  std::int64_t outputs() const { return output_.outputs(); }
  std::int64_t latentChannels() const { return output_.outputs() / 4; }
  Tensor forward(const Lease& lease, const Tensor& x, const Tensor& condition) const;

 private:
  Modulator modulator_;
  Linear output_;
};

// Two layers without biases, from a number's waves to the width of the tokens.
class NumberEmbedder {
 public:
  NumberEmbedder(const WeightSource& source, std::int64_t width);

  Tensor forward(const Lease& lease, const Tensor& waves) const;

 private:
  Linear first_;
  Linear second_;
};

// [1, 256]: a number as an embedder takes it. Timesteps run to 1,000.
Tensor embeddedNumber(RunContext& run, double number, Precision precision);
Tensor embeddedTime(RunContext& run, const PassInput& input, Precision precision);
// BlockInputs::condition, from the timestep's embedding and the entries' own.
Tensor conditionOf(const Tensor& time, const Tensor& byEntry, std::int64_t pictures);

}  // namespace gesso::mmdit
