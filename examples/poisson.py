"""Poisson's equation on the unit square, by finite differences and conjugate gradients."""

import torch


def negative_laplacian(n):
    """The five-point stencil on an n x n grid of inner points, with zero on the boundary."""
    grid = torch.arange(n * n).reshape(n, n)
    across, down = torch.stack([grid[:, :-1], grid[:, 1:]]), torch.stack([grid[:-1], grid[1:]])
    pairs = torch.cat([across.flatten(1), down.flatten(1)], dim=1)
    neighbours = torch.sparse_coo_tensor(pairs, torch.ones(pairs.shape[1]), (n * n, n * n))
    centre = torch.sparse_coo_tensor(grid.flatten().repeat(2, 1), torch.full((n * n,), 4.0))
    return ((centre - neighbours - neighbours.t()) * (n + 1) ** 2).to_sparse_csr()


def conjugate_gradients(matrix, b, tolerance=1e-8):
    x, residual, direction = torch.zeros_like(b), b.clone(), b.clone()
    squared = residual @ residual
    for steps in range(len(b)):
        if squared.sqrt() <= tolerance * b.norm():
            return x, steps
        image = matrix @ direction
        length = squared / (direction @ image)
        x += length * direction
        residual -= length * image
        previous, squared = squared, residual @ residual
        direction = residual + squared / previous * direction
    raise RuntimeError("conjugate gradients did not converge")


def main():
    torch.set_default_dtype(torch.float64)
    for n in (31, 63, 127):  # each halves the spacing, which should quarter the error
        points = torch.linspace(0, 1, n + 2)[1:-1]
        x, y = torch.meshgrid(points, points, indexing="ij")
        exact = x * (1 - x) * x.exp() * torch.sin(torch.pi * y)
        source = x * (x + 3) * x.exp() * torch.sin(torch.pi * y) + torch.pi**2 * exact
        solution, steps = conjugate_gradients(negative_laplacian(n), source.flatten())
        print(f"{n * n:5d} unknowns  {steps:3d} steps  error {(solution - exact.flatten()).abs().max():.3e}")


if __name__ == "__main__":
    main()
