from collections import defaultdict


class Span:
    __slots__ = ("shard", "document", "position")

    def __init__(self, shard, document, position):
        self.shard, self.document, self.position = shard, document, position


class SpanIndex:
    def __init__(self):
        self.postings = defaultdict(list)

    def add_shard(self, shard, documents):
        for number, spans in enumerate(documents):
            for word, position in spans:
                self.postings[word].append(Span(shard, number, position))

    def documents(self, word):
        return {(span.shard, span.document) for span in self.postings.get(word, ())}
