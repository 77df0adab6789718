#include "comm/code_broker.hpp"

#include <future>

#include "comm/waiting.hpp"
#include "comm/world.hpp"

namespace kiln::comm {
namespace {

using Kind = Letter::Kind;

constexpr Seconds patience_for_answer{5};
constexpr Seconds patience_for_code{60};
/// A long letter leaves only while its sender is inside MPI.
constexpr Seconds patience_for_posting{1};
constexpr std::size_t most_kept_bytes = std::size_t{256} << 20;

}  // namespace

std::string CodeBroker::obtain(const std::string& key, const Compile& compile) {
  wanted_ = key;
  reply_.reset();
  read_world_mail();
  deliver(0, {Kind::ask, key});
  wait_until([this] { return reply_.has_value(); }, patience_for_answer);
  wait_until([this] { return !reply_ || reply_->kind != Kind::wait; }, patience_for_code);
  wanted_.clear();
  const bool has_code = reply_ && reply_->kind == Kind::code && !reply_->body.empty();
  std::string code = has_code ? std::move(reply_->body) : compile_for_all(key, compile);
  wait_until([this] { return mailbox_.is_flushed(); }, patience_for_posting);
  return code;
}

std::string CodeBroker::compile_for_all(const std::string& key, const Compile& compile) {
  // On a thread of its own, so that this one goes on reading the mail.
  std::future<std::string> compiling = std::async(std::launch::async, compile);
  wait_until([&] { return compiling.wait_for(Seconds(0)) == std::future_status::ready; });
  try {
    std::string code = compiling.get();
    deliver(0, {Kind::code, key, code});
    return code;
  } catch (...) {
    deliver(0, {Kind::code, key});  // The others will compile, and meet the error themselves.
    throw;
  }
}

void CodeBroker::deliver(int to, Letter letter) {
  letter.sender = mailbox_.rank();
  if (to != mailbox_.rank()) return mailbox_.post(to, letter);
  read(letter);
}

void CodeBroker::read(const Letter& letter) {
  if (letter.kind == Kind::ask) return answer(letter);
  if (letter.subject == wanted_) reply_ = letter;
  if (letter.kind == Kind::code && mailbox_.rank() == 0) distribute(letter);
}

void CodeBroker::answer(const Letter& question) {
  const auto [place, is_first] = claims_.try_emplace(question.subject);
  Claim& claim = place->second;
  Letter reply{Kind::compile, question.subject};
  if (claim.code) {
    reply = {Kind::code, question.subject, *claim.code};
  } else if (!is_first) {
    reply.kind = Kind::wait;
    if (question.sender != 0) claim.waiting.push_back(question.sender);
  }
  if (question.sender == 0) {
    reply_ = std::move(reply);
  } else {
    mailbox_.post(question.sender, reply);
  }
}

void CodeBroker::distribute(const Letter& code) {
  if (kept_bytes_ > most_kept_bytes) {
    std::erase_if(claims_, [](const auto& entry) { return entry.second.code.has_value(); });
    kept_bytes_ = 0;
  }
  Claim& claim = claims_[code.subject];
  for (const int rank : claim.waiting) mailbox_.post(rank, code);
  claim = {code.body};
  kept_bytes_ += code.body.size();
}

}  // namespace kiln::comm
