// A small PyTorch extension. graphops.py is its port, function by function.

#include <ATen/ATen.h>
#include <ATen/OpMathType.h>
#include <ATen/Parallel.h>
#include <ATen/TensorIterator.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/library.h>

#include <algorithm>
#include <vector>

namespace {

// The largest of each segment of rows, and the row that it came from. The first of equal values wins.
// An empty segment gives 0, and the row src.size(0).
std::tuple<at::Tensor, at::Tensor> segment_max(const at::Tensor& src, const at::Tensor& indptr) {
  at::TensorArg src_arg{src, "src", 1}, indptr_arg{indptr, "indptr", 2};
  at::checkDim("segment_max", src_arg, 2);
  at::checkDim("segment_max", indptr_arg, 1);
  at::checkScalarType("segment_max", indptr_arg, at::kLong);
  const int64_t rows = src.size(0), width = src.size(1), segments = indptr.numel() - 1;
  TORCH_CHECK(segments >= 0, "indptr must not be empty");
  TORCH_CHECK_INDEX(
      indptr.min().item<int64_t>() >= 0 && indptr.max().item<int64_t>() <= rows, "indptr must lie in [0, ", rows, "]");

  const auto src_c = src.contiguous(), indptr_c = indptr.contiguous();
  auto out = at::zeros({segments, width}, src.options());
  auto arg = at::full({segments, width}, rows, indptr.options());
  AT_DISPATCH_ALL_TYPES(src.scalar_type(), "segment_max", [&] {
    const auto* x = src_c.data_ptr<scalar_t>();
    const auto* ptr = indptr_c.data_ptr<int64_t>();
    auto* best = out.data_ptr<scalar_t>();
    auto* where = arg.data_ptr<int64_t>();
    for (int64_t segment = 0; segment < segments; ++segment) {
      auto* best_row = best + segment * width;
      auto* where_row = where + segment * width;
      for (int64_t row = ptr[segment]; row < ptr[segment + 1]; ++row) {
        const auto* x_row = x + row * width;
        const bool first = row == ptr[segment];
        for (int64_t k = 0; k < width; ++k) {
          if (first || x_row[k] > best_row[k]) {
            best_row[k] = x_row[k];
            where_row[k] = row;
          }
        }
      }
    }
  });
  return {out, arg};
}

class SegmentMax : public torch::autograd::Function<SegmentMax> {
 public:
  static torch::autograd::variable_list forward(
      torch::autograd::AutogradContext* ctx, const at::Tensor& src, const at::Tensor& indptr) {
    at::AutoDispatchBelowADInplaceOrView guard;
    auto [out, arg] = segment_max(src, indptr);
    ctx->saved_data["rows"] = src.size(0);
    ctx->save_for_backward({arg});
    ctx->mark_non_differentiable({arg});
    return {out, arg};
  }

  static torch::autograd::variable_list backward(
      torch::autograd::AutogradContext* ctx, torch::autograd::variable_list grads) {
    const auto arg = ctx->get_saved_variables()[0];
    const int64_t rows = ctx->saved_data["rows"].toInt();
    // The extra row takes the gradients of empty segments.
    auto grad_src = at::zeros({rows + 1, arg.size(1)}, grads[0].options());
    return {grad_src.scatter_add_(0, arg, grads[0]).narrow(0, 0, rows), at::Tensor()};
  }
};

std::tuple<at::Tensor, at::Tensor> segment_max_autograd(const at::Tensor& src, const at::Tensor& indptr) {
  auto results = SegmentMax::apply(src, indptr);
  return {results[0], results[1]};
}

// A CSR matrix times a dense one.
at::Tensor csr_matmul(const at::Tensor& a, const at::Tensor& b) {
  TORCH_CHECK(a.is_sparse_csr() && b.layout() == at::kStrided, "csr_matmul takes a CSR and a strided matrix");
  TORCH_CHECK(a.dim() == 2 && a.dense_dim() == 0 && b.dim() == 2, "csr_matmul takes matrices");
  TORCH_CHECK(a.size(1) == b.size(0), "cannot multiply ", a.sizes(), " by ", b.sizes());
  TORCH_CHECK(a.scalar_type() == b.scalar_type(), "the dtypes differ");
  const int64_t rows = a.size(0), width = b.size(1);

  const auto crow = a.crow_indices().to(at::kLong).contiguous(), col = a.col_indices().to(at::kLong).contiguous();
  const auto opmath = at::toOpMathType(a.scalar_type());
  const auto values = a.values().to(opmath).contiguous(), b_c = b.to(opmath).contiguous();
  auto out = at::zeros({rows, width}, b_c.options());
  const int64_t row_cost = std::max<int64_t>(width * a._nnz() / std::max<int64_t>(rows, 1), 1);
  AT_DISPATCH_FLOATING_TYPES(opmath, "csr_matmul", [&] {
    const auto *ptr = crow.data_ptr<int64_t>(), *index = col.data_ptr<int64_t>();
    const auto *weight = values.data_ptr<scalar_t>(), *x = b_c.data_ptr<scalar_t>();
    auto* y = out.data_ptr<scalar_t>();
    at::parallel_for(0, rows, at::internal::GRAIN_SIZE / row_cost, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        auto* y_row = y + row * width;
        for (int64_t entry = ptr[row]; entry < ptr[row + 1]; ++entry) {
          const auto* x_row = x + index[entry] * width;
          const auto w = weight[entry];
          for (int64_t k = 0; k < width; ++k) {
            y_row[k] += w * x_row[k];
          }
        }
      }
    });
  });
  return out.to(a.scalar_type());
}

// An n x n matrix with ones within `reach` of the diagonal, in COO or CSR. A negative reach gives no entries.
at::Tensor band(
    int64_t n, int64_t reach, std::optional<at::ScalarType> dtype, std::optional<at::Layout> layout) {
  const auto options = at::TensorOptions().dtype(dtype.value_or(at::kFloat)).layout(layout.value_or(at::kSparse));
  TORCH_CHECK_VALUE(n >= 0, "n must not be negative, but is ", n);
  TORCH_CHECK(options.is_sparse() || options.is_sparse_csr(), "band makes COO or CSR, not ", options.layout());
  if (reach < 0) {
    return at::zeros({n, n}, options);
  }

  std::vector<int64_t> starts(n + 1);
  for (int64_t row = 0; row < n; ++row) {
    starts[row + 1] = starts[row] + std::min(row + reach + 1, n) - std::max<int64_t>(row - reach, 0);
  }
  const int64_t nnz = starts[n];
  auto indices = at::empty({2, nnz}, at::kLong);
  auto index = indices.accessor<int64_t, 2>();
  for (int64_t row = 0; row < n; ++row) {
    for (int64_t entry = starts[row]; entry < starts[row + 1]; ++entry) {
      index[0][entry] = row;
      index[1][entry] = std::max<int64_t>(row - reach, 0) + entry - starts[row];
    }
  }

  const auto values = at::ones({nnz}, options.layout(at::kStrided));
  if (options.is_sparse()) {
    return at::sparse_coo_tensor(indices, values, {n, n}, options, /*is_coalesced=*/true);
  }
  const auto crow = at::from_blob(starts.data(), {n + 1}, at::kLong).clone();
  return at::sparse_csr_tensor(crow, indices.select(0, 1), values, {n, n}, options);
}

}  // namespace

TORCH_LIBRARY(graphops, m) {
  m.def("segment_max(Tensor src, Tensor indptr) -> (Tensor, Tensor)");
  m.def("csr_matmul(Tensor a, Tensor b) -> Tensor");
  m.def("band(int n, int reach, *, ScalarType? dtype=None, Layout? layout=None) -> Tensor");
  m.impl("segment_max", c10::DispatchKey::CPU, segment_max);
  m.impl("segment_max", c10::DispatchKey::Autograd, segment_max_autograd);
  m.impl("csr_matmul", c10::DispatchKey::SparseCsrCPU, csr_matmul);
  m.impl("band", c10::DispatchKey::CompositeExplicitAutograd, band);
}
