"""op_db entries whose samples do not come in the order, or the form, of the function that they are named after."""

from tests.parity.tables import op_db_call


@op_db_call("einsum")
def equation_first(torch, _name, operands, args, _kwargs):
    return torch.einsum(*args, operands)


@op_db_call("nn.functional.embedding")
def indices_first(torch, _name, weight, args, kwargs):
    return torch.nn.functional.embedding(*args, weight, **kwargs)
