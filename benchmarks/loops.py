"""Whole loops on a COO graph, as users write them. Each starts from the edge list, and returns a number to check."""

from benchmarks.calls import Call


def page_rank(torch, edges, shape):
    nodes = shape[0]
    degrees = torch.zeros(nodes).index_add_(0, edges[1], torch.ones(edges.size(1))).clamp(min=1)
    walk = torch.sparse_coo_tensor(edges, 1 / degrees[edges[1]], shape)
    rank = torch.full((nodes, 1), 1 / nodes)
    for _ in range(30):
        previous, rank = rank, 0.85 * torch.sparse.mm(walk, rank) + 0.15 / nodes
        if (rank - previous).abs().sum() == 0:
            break
    return rank


def _train(torch, parameters, loss_of, optimizer, steps=5):
    optimizer = getattr(torch.optim, optimizer)(parameters, lr=0.01)
    for _ in range(steps):
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward()
        optimizer.step()
    return loss


def gcn(torch, edges, weights, shape, x64):
    torch.manual_seed(0)
    F, adjacency, labels = (
        torch.nn.functional,
        torch.sparse_coo_tensor(edges, weights / 14, shape),
        x64[:, :7].argmax(1),
    )
    first, second = torch.nn.Linear(64, 32), torch.nn.Linear(32, 7)

    def loss():
        hidden = F.dropout(F.relu(torch.sparse.mm(adjacency, first(x64))), 0.5)
        return F.cross_entropy(torch.sparse.mm(adjacency, second(hidden)), labels)

    return _train(torch, [*first.parameters(), *second.parameters()], loss, "Adam")


def graph_attention(torch, edges, shape, x32):
    torch.manual_seed(0)
    F, (target, source), nodes, labels = torch.nn.functional, edges, shape[0], x32[:, :16].argmax(1)
    project, score = torch.nn.Linear(32, 16), torch.nn.Linear(16, 2)

    def loss():
        hidden = project(x32)
        halves = score(hidden)
        logits = F.leaky_relu(halves[:, 0][target] + halves[:, 1][source], 0.2)
        peak = logits.new_zeros(nodes).scatter_reduce(0, target, logits.detach(), "amax", include_self=False)
        weights = (logits - peak[target]).exp()
        weights = weights / logits.new_zeros(nodes).index_add(0, target, weights)[target]
        messages = hidden[source] * weights.unsqueeze(1)
        return F.cross_entropy(torch.zeros_like(hidden).index_add(0, target, messages), labels)

    return _train(torch, [*project.parameters(), *score.parameters()], loss, "Adam")


def embeddings(torch, edges, weights, shape):
    torch.manual_seed(0)
    users, items = (torch.nn.Embedding(size, 32, sparse=True) for size in shape)
    batches = zip(edges.chunk(10, 1), weights.chunk(10), strict=True)

    def loss():
        (user, item), rating = next(batches)
        return torch.nn.functional.mse_loss((users(user) * items(item)).sum(1), rating)

    return _train(torch, [users.weight, items.weight], loss, "SparseAdam", steps=10)


LOOPS = {
    "PageRank": Call(page_rank),
    "GCN training": Call(gcn),
    "graph attention": Call(graph_attention),
    "SparseAdam embeddings": Call(embeddings),
}
