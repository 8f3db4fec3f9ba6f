// Runs libllama's sampler chain, for the tests and the benchmark. Input and output are doubles.
//
// A job is lists, each after its length: the logits, the history, and the stages. A stage is itself
// a list, of its number below and its settings. With no argument, each job gives a list of the kept
// tokens, each with its probability. With a number of runs, it gives the median microseconds of a
// draw.
#include <llama.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <vector>

// libllama exports this for its own tests. The public one needs a model's vocabulary.
llama_sampler* llama_sampler_init_dry_testing(
    int32_t context, float multiplier, float base, int32_t allowedLength, int32_t window,
    const std::vector<std::vector<llama_token>>& breakers);

namespace {

enum Stage { kPenalties, kDry, kTopNSigma, kTopK, kTypicalP, kTopP, kMinP, kXtc, kTemperature };

using Numbers = std::span<const double>;
using Sampler = std::unique_ptr<llama_sampler, decltype(&llama_sampler_free)>;

Numbers takeList(Numbers& from) {
  const Numbers list = from.subspan(1, static_cast<size_t>(from[0]));
  from = from.subspan(1 + list.size());
  return list;
}

llama_sampler* samplerOf(Numbers stage) {
  constexpr int32_t kContext = 1 << 15;
  const auto real = [&](size_t i) { return static_cast<float>(stage[i]); };
  const auto whole = [&](size_t i) { return stage[i] < 0 ? kContext : static_cast<int>(stage[i]); };
  switch (whole(0)) {
    case kPenalties:
      return llama_sampler_init_penalties(whole(1), real(2), real(3), real(4));
    case kDry: {
      std::vector<std::vector<llama_token>> breakers;
      for (Numbers rest = stage.subspan(5); !rest.empty();) {
        const Numbers tokens = takeList(rest);
        breakers.emplace_back(tokens.begin(), tokens.end());
      }
      return llama_sampler_init_dry_testing(kContext, real(1), real(2), whole(3), whole(4),
                                            breakers);
    }
    case kTopNSigma:
      return llama_sampler_init_top_n_sigma(real(1));
    case kTopK:
      return llama_sampler_init_top_k(whole(1));
    case kTypicalP:
      return llama_sampler_init_typical(real(1), 0);
    case kTopP:
      return llama_sampler_init_top_p(real(1), 0);
    case kMinP:
      return llama_sampler_init_min_p(real(1), 0);
    case kXtc:
      return llama_sampler_init_xtc(real(1), real(2), 0, 1);
    default:
      return llama_sampler_init_temp(real(1));
  }
}

// Its typical-p gives NaN on a probability of 0, which a very low logit has too.
void dropImpossible(llama_token_data_array& candidates, float mostBelowBest) {
  const std::span all(candidates.data, candidates.size);
  const float best = std::ranges::max(all, {}, &llama_token_data::logit).logit;
  const auto isImpossible = [&](llama_token_data each) {
    return !(best - each.logit < mostBelowBest);
  };
  candidates.size -= std::ranges::remove_if(all, isImpossible).size();
}

class Job {
 public:
  explicit Job(Numbers& input) {
    const Numbers logits = takeList(input);
    const Numbers history = takeList(input);
    logits_.assign(logits.begin(), logits.end());
    candidates_.resize(logits.size());
    for (Numbers stages = takeList(input); !stages.empty();) {
      samplers_.emplace_back(samplerOf(takeList(stages)), llama_sampler_free);
    }
    samplers_.emplace_back(llama_sampler_init_dist(1), llama_sampler_free);
    for (const double token : history) accept(static_cast<llama_token>(token));
  }

  std::vector<double> keptTokens() {
    llama_token_data_array kept = allCandidates();
    for (const Sampler& sampler : samplers_) {
      const bool isTypical = std::string(llama_sampler_name(sampler.get())) == "typical";
      dropImpossible(kept, isTypical ? 80 : INFINITY);
      llama_sampler_apply(sampler.get(), &kept);
    }
    std::vector<double> list{2.0 * static_cast<double>(kept.size)};
    for (const llama_token_data& each : std::span(kept.data, kept.size)) {
      list.insert(list.end(), {static_cast<double>(each.id), each.p});
    }
    return list;
  }

  // The steps of llama_sampler_sample, which would need a model.
  double medianMicroseconds(int runs) {
    std::vector<double> times;
    for (int run = 0; run < runs; ++run) {
      const auto start = std::chrono::steady_clock::now();
      llama_token_data_array kept = allCandidates();
      for (const Sampler& sampler : samplers_) llama_sampler_apply(sampler.get(), &kept);
      accept(kept.data[kept.selected].id);
      const auto elapsed = std::chrono::steady_clock::now() - start;
      times.push_back(std::chrono::duration<double, std::micro>(elapsed).count());
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
  }

 private:
  llama_token_data_array allCandidates() {
    for (size_t id = 0; id < logits_.size(); ++id) {
      candidates_[id] = {static_cast<llama_token>(id), logits_[id], 0};
    }
    return {candidates_.data(), candidates_.size(), -1, false};
  }

  void accept(llama_token token) {
    for (const Sampler& sampler : samplers_) llama_sampler_accept(sampler.get(), token);
  }

  std::vector<float> logits_;
  std::vector<llama_token_data> candidates_;
  std::vector<Sampler> samplers_;
};

}  // namespace

int main(int argc, char** argv) {
  llama_log_set([](ggml_log_level /*level*/, const char* /*text*/, void* /*data*/) {}, nullptr);
  std::vector<double> numbers;
  for (double number = 0; std::fread(&number, sizeof number, 1, stdin) == 1;) {
    numbers.push_back(number);
  }
  for (Numbers input = numbers; !input.empty();) {
    Job job(input);
    const std::vector<double> output =
        argc > 1 ? std::vector{job.medianMicroseconds(std::stoi(argv[1]))} : job.keptTokens();
    std::fwrite(output.data(), sizeof(double), output.size(), stdout);
  }
}
