"""What op_db lacks of torch.fft."""

from tests.parity.tables import samples


@samples("fft_fftfreq", "fft_rfftfreq")
def frequencies(name):
    for n in (1, 4, 5):
        yield lambda torch, n: getattr(torch.fft, name.removeprefix("fft_"))(n, 0.5), n
        yield lambda torch, n: getattr(torch.fft, name.removeprefix("fft_"))(n, dtype=torch.float64), n
