"""Recover a plate's conductivity from its temperatures, by gradient descent through a sparse solve."""

import argparse

import matplotlib.pyplot as plt

import atenshim as torch
from atenshim.sparse.linalg import factorized

KNOTS = 16  # along each side of the coarse grid that describes the unknown field


def stiffness(log_conductivity):
    """The five-point matrix of -div(k grad u), with u held on the boundary."""
    side = len(log_conductivity)
    grid = torch.arange(side * side).reshape(side, side)
    i = torch.cat([grid[:, :-1].flatten(), grid[:-1].flatten()])
    j = torch.cat([grid[:, 1:].flatten(), grid[1:].flatten()])
    nodal = log_conductivity.flatten()
    k = ((nodal[i] + nodal[j]) / 2).exp()
    indices = torch.stack([torch.cat([i, j, i, j]), torch.cat([i, j, j, i])])
    K = torch.sparse_coo_tensor(indices, torch.cat([k, k, -k, -k]), (side * side, side * side)).to_sparse_csr()
    boundary = torch.cat([grid[0], grid[-1], grid[1:-1, 0], grid[1:-1, -1]])
    K[boundary, :] = 0
    K[:, boundary] = 0
    K[boundary, boundary] = 1
    return K


def heat_sources(x, y):
    """One column for each experiment. All are zero on the boundary."""
    waves = [
        torch.sin(a * torch.pi * x) * torch.sin(b * torch.pi * y) * (a * a + b * b)
        for a, b in [(1, 1), (1, 2), (2, 1), (3, 3)]
    ]
    return torch.stack(waves, -1).flatten(0, 1) * (torch.pi / (len(x) - 1)) ** 2


def plot(truth, recovered, losses, path):
    figure, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 3.6), layout="constrained")
    scale = {"vmin": truth.min().item(), "vmax": truth.max().item(), "extent": (0, 1, 0, 1), "origin": "lower"}
    for axes, field, title in ((left, truth, "True"), (middle, recovered, "Recovered")):
        image = axes.imshow(field.T.numpy(), **scale)
        axes.set(title=title, xlabel="x", ylabel="y")
    figure.colorbar(image, ax=[left, middle], label="conductivity")
    right.semilogy(losses)
    right.set(title="Misfit of the temperatures", xlabel="step", ylabel="mean squared error")
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=317, help="nodes along each side; 317 gives 100,489 unknowns")
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--plot", default="material_field.png")
    options = parser.parse_args()
    torch.set_default_dtype(torch.float64)

    points = torch.linspace(0, 1, options.side)
    x, y = torch.meshgrid(points, points, indexing="ij")
    truth = torch.exp(-((x - 0.3) ** 2 + (y - 0.65) ** 2) / 0.02) - torch.exp(
        -((x - 0.7) ** 2 + (y - 0.35) ** 2) / 0.03
    )
    sources = heat_sources(x, y)
    measured = factorized(stiffness(truth))(sources)

    spread = torch.softmax(-(((points[:, None] - torch.linspace(0, 1, KNOTS)) * KNOTS) ** 2) / 2, 1)
    knots = torch.zeros(KNOTS, KNOTS, requires_grad=True)
    optimizer, losses = torch.optim.Adam([knots], lr=0.1, betas=(0.8, 0.99), eps=1e-6), []
    for step in range(options.steps):
        optimizer.zero_grad()
        loss = (factorized(stiffness(spread @ knots @ spread.T))(sources) - measured).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        if step % 10 == 0:
            print(f"step {step:3d}  misfit {losses[-1]:.2e}")

    recovered = (spread @ knots @ spread.T).detach()
    print(f"{options.side**2} unknowns  relative error of the field {(recovered - truth).norm() / truth.norm():.3f}")
    plot(truth.exp(), recovered.exp(), losses, options.plot)


if __name__ == "__main__":
    main()
