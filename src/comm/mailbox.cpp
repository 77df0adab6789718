#include "comm/mailbox.hpp"

#include <thread>

#include "support/record.hpp"

namespace kiln::comm {

void Mailbox::post(int to, const Letter& letter) {
  RecordWriter writer;
  writer.number(static_cast<std::uint64_t>(letter.kind)).text(letter.subject).text(letter.body);
  Outgoing& outgoing = outgoing_.emplace_back(Outgoing{writer.sealed()});
  outgoing.pending = transport_->send(std::as_bytes(std::span(outgoing.bytes)), to, 0);
}

std::optional<Letter> Mailbox::collect() {
  const std::optional<Envelope> envelope = transport_->probe(0);
  if (!envelope) return std::nullopt;
  std::string bytes(envelope->bytes, '\0');
  Pending pending =
      transport_->receive(std::as_writable_bytes(std::span(bytes)), envelope->source, 0);
  while (!transport_->test(pending)) std::this_thread::yield();
  std::optional<RecordReader> reader = RecordReader::open(bytes);
  if (!reader) return std::nullopt;
  Letter letter{.kind = static_cast<Letter::Kind>(reader->number()), .sender = envelope->source};
  letter.subject = reader->text();
  letter.body = reader->text();
  return letter;
}

bool Mailbox::is_flushed() {
  outgoing_.remove_if([this](Outgoing& outgoing) { return transport_->test(outgoing.pending); });
  return outgoing_.empty();
}

}  // namespace kiln::comm
