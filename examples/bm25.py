"""BM25 search: the index is a sparse matrix of weights, and a batch of queries is one product with it."""

import torch

DOCUMENTS, VOCABULARY, QUERIES = 5000, 20000, 200
K1, B = 1.5, 0.75


def generate_corpus():
    """The document and the word of each token. Word frequencies follow Zipf's law."""
    documents = torch.arange(DOCUMENTS).repeat_interleave(torch.randint(20, 100, (DOCUMENTS,)))
    words = (VOCABULARY ** torch.rand(len(documents), dtype=torch.float64)).long() - 1
    return torch.stack([documents, words])


def count(pairs, size):
    """Coalescing sums the repeats of a pair."""
    return torch.sparse_coo_tensor(pairs, torch.ones(pairs.shape[1]), size).coalesce()


def build_index(tokens):
    counts = count(tokens, (DOCUMENTS, VOCABULARY))
    (documents, words), frequency = counts.indices(), counts.values()
    lengths = torch.sparse.sum(counts, dim=1).to_dense()
    containing = torch.bincount(words, minlength=VOCABULARY)
    rarity = torch.log1p((DOCUMENTS - containing + 0.5) / (containing + 0.5))
    saturation = frequency * (K1 + 1) / (frequency + K1 * (1 - B + B * lengths[documents] / lengths.mean()))
    return torch.sparse_coo_tensor(counts.indices(), rarity[words] * saturation, counts.shape).to_sparse_csr()


def main():
    torch.manual_seed(0)
    tokens = generate_corpus()
    index = build_index(tokens)
    print(f"{index.values().numel()} postings for {tokens.shape[1]} tokens")

    # Query q is the first three words of document q.
    quoted = torch.searchsorted(tokens[0], torch.arange(QUERIES))[:, None] + torch.arange(3)
    queries = count(tokens[:, quoted.flatten()], (QUERIES, VOCABULARY))
    scores, found = (index @ queries.t().to_dense()).T.sort(descending=True, stable=True)
    for query in range(3):
        hits = zip(found[query, :3].tolist(), scores[query, :3].tolist(), strict=True)
        print(f"query {query}:", ", ".join(f"document {document} ({score:.3f})" for document, score in hits))
    print(f"quoted document ranked first: {(found[:, 0] == torch.arange(QUERIES)).float().mean():.3f}")


if __name__ == "__main__":
    main()
